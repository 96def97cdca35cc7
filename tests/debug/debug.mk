# Compares the debug information of rewritten stock files with the originals'. It takes minutes.
check-debug: all $(BUILD)/tests/e2e/debug/compare
	@$(INSTALL_PACKAGES) test debug
	BUILD=$(BUILD) tests/debug/stock

.PHONY: check-debug
