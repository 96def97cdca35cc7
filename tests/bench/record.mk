# The figures of docs/fleet.md.
bench-record:
	@$(INSTALL_PACKAGES) build bench
	@+$(AGAIN) all
	@tests/bench/record $(BUILD)/bfarm

.PHONY: bench-record
