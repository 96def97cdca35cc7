# The share of misses in docs/safety.md.
bench-routes:
	@$(INSTALL_PACKAGES) build test
	@+$(AGAIN) all
	@BUILD=$(BUILD) tests/bench/routes $(SEED)

.PHONY: bench-routes
