# make static     one file that needs no library
# make deb        a Debian package; MAINTAINER defaults to git's user
# make dist       a source archive of the last commit

.PHONY: static deb dist

static: $(BUILD)/wcprof-static

STATIC_STUBS := getaddrinfo=static_getaddrinfo freeaddrinfo=static_freeaddrinfo \
    $(addsuffix =static_find_nothing,dlopen getpwuid getprotobynumber getservbyname) \
    $(addsuffix =static_find_no_user,getpwnam_r getpwuid_r)
replace = -Wl,--wrap=$(firstword $(subst =, ,$1)),--defsym=__wrap_$1

# libunwind and libunwind-generic need each other, hence the group.
$(BUILD)/wcprof-static: $(BUILD)/src/main.o $(BUILD)/scripts/static_stubs.o $(BUILD)/libwcprof.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -o $@ \
	    $(foreach stub,$(STATIC_STUBS),$(call replace,$(stub))) $^ -Wl,--start-group \
	    $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) $(LIBS) -Wl,--end-group

deb: all
	$(Q)MAKE='$(MAKE)' scripts/make-deb $(VERSION) $(BUILD) $(ARCH)

dist:
	$(call say,TAR,$(BUILD)/wcprof-$(VERSION).tar.gz)
	$(Q)test -e .git || { echo 'make dist needs a git clone' >&2; exit 1; }
	$(Q)git diff --quiet HEAD || echo 'Changes that are not committed are left out.' >&2
	$(Q)mkdir -p $(BUILD)
	$(Q)git archive --prefix=wcprof-$(VERSION)/ -o $(BUILD)/wcprof-$(VERSION).tar.gz HEAD
