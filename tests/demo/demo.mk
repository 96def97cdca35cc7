demo:
	@$(INSTALL_PACKAGES) build demo
	@+$(AGAIN) all
	@tests/demo/run $(BUILD)/bfarm $(BUILD)/demo

.PHONY: demo
