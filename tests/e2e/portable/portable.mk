# The portable folders do the main job: in an empty root, and under qemu for AArch64.
test-portable:
	@$(INSTALL_PACKAGES) test
	@+$(AGAIN) portable
	@+$(AGAIN) portable-aarch64
	@[ -e $(CROSS_ROOT)/usr/bin/sqlite3 ] || tests/tools/sysroot arm64 $(CROSS_ROOT) sqlite3
	BUILD=$(BUILD) PORTABLE=$(abspath $(BUILD))/portable tests/e2e/portable/empty-root.sh
	BUILD=$(BUILD) PORTABLE=$(abspath $(BUILD))/portable-aarch64 SYSTEM=$(CROSS_ROOT) tests/e2e/portable/under-qemu

.PHONY: test-portable
