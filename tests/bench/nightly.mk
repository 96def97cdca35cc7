# The figures of docs/one-step.md and docs/reruns.md.
bench-one-step bench-system bench-scale: bench-%:
	@$(INSTALL_PACKAGES) build bench
	@+$(AGAIN) all
	@tests/bench/nightly $(BUILD)/bfarm $* --rounds $(ROUNDS)

.PHONY: bench-one-step bench-system bench-scale
