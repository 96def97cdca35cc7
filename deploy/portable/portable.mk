# `make portable` makes a folder that runs on any Linux of this machine's architecture.
# `make portable-aarch64` cross-builds one, from Debian's libraries for that architecture.
portable:
	@$(INSTALL_PACKAGES) build
	@+$(AGAIN) all
	deploy/portable/bundle $(BUILD)/bfarm / $(BUILD)/portable $(CC)

CROSS := $(BUILD)/cross-aarch64
CROSS_ROOT := $(abspath $(CROSS))/root
# Debian's cross compiler has a C library of its own, of another version, and would prefer that.
CROSS_CC := aarch64-linux-gnu-gcc --sysroot=$(CROSS_ROOT) -B$(CROSS_ROOT)/usr/lib/aarch64-linux-gnu \
  -isystem $(CROSS_ROOT)/usr/include/aarch64-linux-gnu -isystem $(CROSS_ROOT)/usr/include

$(CROSS)/unpacked: tests/tools/packages
	tests/tools/sysroot arm64 $(CROSS_ROOT) $$(tests/tools/packages list build | grep -e '-dev$$')
	@touch $@

portable-aarch64: $(CROSS)/unpacked
	@$(INSTALL_PACKAGES) build cross
	@+PKG_CONFIG_SYSROOT_DIR=$(CROSS_ROOT) PKG_CONFIG_PATH= \
	  PKG_CONFIG_LIBDIR=$(CROSS_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(CROSS_ROOT)/usr/share/pkgconfig \
	  $(AGAIN) BUILD=$(CROSS) CC='$(CROSS_CC)' all
	deploy/portable/bundle $(CROSS)/bfarm $(CROSS_ROOT) $(BUILD)/portable-aarch64 $(CROSS_CC)

tidy/deploy/portable/starter.c: TIDY_FLAGS = -DLOADER='"ld.so"' -DPROGRAM='"bfarm"'

.PHONY: portable portable-aarch64
