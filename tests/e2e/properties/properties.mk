# `make test-random FIRST_SEED=1000 LAST_SEED=1999` goes on after a failure, and lists them all.
FIRST_SEED ?= 100
LAST_SEED ?= 599
test-random:
	@$(INSTALL_PACKAGES) build test
	@+$(AGAIN) $(BUILD)/bfarm
	@failed=; for seed in $$(seq $(FIRST_SEED) $(LAST_SEED)); do \
	  BUILD=$(BUILD) SEEDS=$$seed tests/e2e/properties/random-programs.sh || failed="$$failed $$seed"; \
	done; \
	[ -z "$$failed" ] || { echo "failed seeds:$$failed"; exit 1; }

.PHONY: test-random
