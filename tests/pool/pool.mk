# make test-pool: a real Debian system follows a repository that is made of its own packages.
test-pool:
	@$(INSTALL_PACKAGES) build test pool
	@+$(AGAIN) all portable
	@BUILD=$(BUILD) tests/pool/nights
	@BUILD=$(BUILD) tests/pool/walkthrough

.PHONY: test-pool
