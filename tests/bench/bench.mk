# make bench [WORKLOADS='clang sqlite-perf'] [ROUNDS=11] [OPTIONS='{"split_functions": false}']
#            [KEEP_PROFILES=1] [BENCH='more arguments of tests/bench/run']
ROUNDS ?= 11

bench:
	@$(INSTALL_PACKAGES) build bench $(if $(filter %-bolt,$(WORKLOADS)),relink)
	@+$(AGAIN) all
	@tests/bench/run $(BUILD)/bfarm $(WORKLOADS) --rounds $(ROUNDS) \
	  $(if $(OPTIONS),--options '$(OPTIONS)') $(if $(KEEP_PROFILES),--keep-profiles) $(BENCH)

.PHONY: bench
