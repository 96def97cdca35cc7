# make test-aarch64-packages [WORKLOADS='postgres sqlite'] [SLICE=1] [AARCH64_DATA=FOLDER]
AARCH64_DATA ?= /tmp/bfarm-aarch64

test-aarch64-packages:
	@$(INSTALL_PACKAGES) build test aarch64
	@+$(AGAIN) all $(BUILD)/tests/aarch64/trace.so
	@BUILD=$(BUILD) tests/aarch64/packages $(AARCH64_DATA) $(WORKLOADS)

# It runs inside qemu, so it takes no sanitizer from CFLAGS.
$(BUILD)/tests/aarch64/trace.so: tests/aarch64/trace.c common/arch/aarch64/encoding.h
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(ALL_CPPFLAGS) -std=gnu11 $(WARNINGS) -O2 -shared -fPIC -o $@ $<

TEST_PROGRAMS += $(BUILD)/tests/aarch64/trace.so

.PHONY: test-aarch64-packages
