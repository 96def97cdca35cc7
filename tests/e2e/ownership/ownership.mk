# Many more histories than `make test` tries.
HISTORIES ?= 1 2000
test-histories:
	@$(INSTALL_PACKAGES) build test
	@+$(AGAIN) $(BUILD)/bfarm
	@BUILD=$(BUILD) HISTORIES='$(HISTORIES)' tests/e2e/ownership/histories.sh

.PHONY: test-histories
