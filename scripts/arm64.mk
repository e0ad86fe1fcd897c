# make arm64        cross-compiles build/arm64/wcprof and wcprof-static, against Debian's libraries
# make arm64-deb    and a Debian package of the first
# Both need gcc-aarch64-linux-gnu. ARM64_GOALS names other goals for the first.

ARM64_ROOT ?= $(abspath build/arm64/root)
ARM64_GOALS ?= all static
ARM64_LIBS := $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) SYSROOT=$(ARM64_ROOT) \
    PKG_CONFIG_LIBDIR=$(ARM64_LIBS)/pkgconfig:$(ARM64_ROOT)/usr/share/pkgconfig \
    $(MAKE) --no-print-directory BUILD=build/arm64 AR=aarch64-linux-gnu-ar \
    CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT)'

.PHONY: arm64 arm64-deb

$(ARM64_ROOT):
	$(Q)scripts/fetch-root arm64 $@

arm64: | $(ARM64_ROOT)
	+$(Q)$(ARM64_MAKE) $(ARM64_GOALS)

arm64-deb: arm64
	+$(Q)$(ARM64_MAKE) deb
