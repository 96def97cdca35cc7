test-image:
	@$(INSTALL_PACKAGES) build image
	@+$(AGAIN) $(BUILD)/bfarm
	@BUILD=$(BUILD) tests/image/run

.PHONY: test-image
