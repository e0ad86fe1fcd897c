# make            build build/wcprof
# make bench      compare it with its peers
# Variables: CC, CFLAGS, CPPFLAGS, LDFLAGS, BUILD (the output directory), V=1 (show commands).

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
Q := $(if $(V),,@)
say = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@printf '  %-6s %s\n' $(1) $(2))

PACKAGES := glib-2.0 libunwind-ptrace libunwind-generic libdw libelf liblzma libdeflate libzstd \
            libprotobuf-c zlib jansson ncursesw libevent_core libevent_extra
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
            -Wvla -Wwrite-strings -Wpointer-arith
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DWCPROF_VERSION='"$(VERSION)"' -pthread -Isrc \
                 -isystem $(BUILD)/generated $(PACKAGE_FLAGS) $(WARNINGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -ldl -lm -pthread
COMPILE = $(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

GENERATED := $(BUILD)/generated/profile.pb-c.h $(BUILD)/generated/syscall_names.inc \
             $(BUILD)/generated/screen_terminfo.inc
SOURCES := $(filter-out src/arch/%,$(wildcard src/*/*.c src/*/*/*.c)) \
           $(wildcard src/arch/*.c src/arch/$(ARCH)/*.c)
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(SOURCES)) $(BUILD)/generated/profile.pb-c.o
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/*_test.c))

.PHONY: all unit-tests generated flags check-packages clean FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/wcprof

$(BUILD)/wcprof: $(BUILD)/src/main.o $(BUILD)/libwcprof.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libwcprof.a: $(OBJECTS)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# Its time changes only with its text, so new flags rebuild everything.
$(BUILD)/flags.txt: export FLAGS = $(COMPILE) $(LDFLAGS)
$(BUILD)/flags.txt: FORCE
	$(Q)mkdir -p $(@D) && echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" > $@

$(BUILD)/%.o: %.c $(BUILD)/flags.txt | $(GENERATED)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(COMPILE) -c -o $@ $<

$(BUILD)/src/formats/html.o: $(wildcard src/formats/page/*)

$(BUILD)/generated/profile.pb-c.o: $(BUILD)/generated/profile.pb-c.h $(BUILD)/flags.txt
	$(Q)$(COMPILE) -w -c -o $@ $(@:.o=.c)

$(BUILD)/generated/profile.pb-c.h: src/formats/profile.proto | check-packages
	$(Q)mkdir -p $(@D) && protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/generated/syscall_names.inc: | check-packages
	$(Q)mkdir -p $(@D) && echo '#include <sys/syscall.h>' | $(CC) -dM -E - | \
	    sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' > $@

$(BUILD)/generated/screen_terminfo.inc:
	$(Q)mkdir -p $(@D) && infocmp -0 -q -Q2 screen | grep -o 'b64:.*' | sed 's/.*/"&"/' | grep . > $@

check-packages:
	$(Q)CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' scripts/check-packages $(PACKAGES)

unit-tests: $(UNIT_TESTS)

$(BUILD)/tests/%_test: tests/%_test.c $(BUILD)/libwcprof.a
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(COMPILE) -Itests $(LDFLAGS) -o $@ $< $(BUILD)/libwcprof.a $(LIBS) -lcmocka

# For the linters.
generated: $(GENERATED)
flags:
	@echo $(subst ",\",$(subst ',,$(PROJECT_FLAGS)))

clean:
	rm -rf $(BUILD)

-include $(wildcard scripts/*.mk tests/*/*.mk)
-include $(OBJECTS:.o=.d) $(BUILD)/src/main.d $(UNIT_TESTS:=.d)
