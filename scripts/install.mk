# make install, make uninstall. Variables: PREFIX, DESTDIR, and the directories below.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/wcprof
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
FISHDIR ?= $(PREFIX)/share/fish/vendor_completions.d

COMPLETIONS := $(addprefix $(BUILD)/completions/wcprof.,bash zsh fish)
DOCUMENTS := CHANGELOG.md $(wildcard docs/*.md docs/*.png)

# Calls its argument with the mode, the source and the destination of each installed file.
each_installed = \
    $(call $1,755,$(BUILD)/wcprof,$(BINDIR)/wcprof) \
    $(call $1,644,man/wcprof.1,$(MANDIR)/man1/wcprof.1) \
    $(call $1,644,$(BUILD)/completions/wcprof.bash,$(BASHDIR)/wcprof) \
    $(call $1,644,$(BUILD)/completions/wcprof.zsh,$(ZSHDIR)/_wcprof) \
    $(call $1,644,$(BUILD)/completions/wcprof.fish,$(FISHDIR)/wcprof.fish) \
    $(foreach page,$(DOCUMENTS),$(call $1,644,$(page),$(DOCDIR)/$(notdir $(page))))
install_one = install -D -m $1 $2 "$(DESTDIR)$3";
uninstall_one = rm -f "$(DESTDIR)$3";

.PHONY: install uninstall

all: $(COMPLETIONS)

$(BUILD)/scripts/completions: $(BUILD)/scripts/completions.o $(BUILD)/libwcprof.a
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# That program runs here, so a build for another CPU compiles it once more.
ifeq ($(ARCH),$(shell uname -m))
COMPLETER := $(BUILD)/scripts/completions
else
COMPLETER := $(BUILD)/native/scripts/completions
$(COMPLETER): $(BUILD)/libwcprof.a
	$(Q)env -u PKG_CONFIG_SYSROOT_DIR -u PKG_CONFIG_LIBDIR $(MAKE) --no-print-directory \
	    BUILD=$(BUILD)/native CC=cc AR=ar CFLAGS= CPPFLAGS= LDFLAGS= $@
endif

$(BUILD)/completions/wcprof.%: $(COMPLETER)
	$(Q)mkdir -p $(@D) && $< $* > $@

install: all
	$(call say,COPY,"$(DESTDIR)$(PREFIX)")
	$(Q)set -e; $(call each_installed,install_one)

uninstall:
	$(Q)set -e; $(call each_installed,uninstall_one)
	$(Q)rmdir "$(DESTDIR)$(DOCDIR)" 2>/dev/null || true

-include $(BUILD)/scripts/completions.d
