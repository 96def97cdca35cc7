# make test-pool: a real Debian system follows a repository that is made of its own packages.
test-pool:
	@$(INSTALL_PACKAGES) build test pool
	@+$(AGAIN) all portable
	@BUILD=$(BUILD) tests/pool/nights
	@BUILD=$(BUILD) tests/pool/walkthrough

# make test-nights: such a system is sampled, optimized and upgraded for three nights, with no training.
test-nights:
	@$(INSTALL_PACKAGES) build test pool
	@+$(AGAIN) all
	@BUILD=$(BUILD) tests/pool/fleet

.PHONY: test-pool test-nights
