# The suite of stock programs:
#   make bench [PROGRAMS='jq start-curl'] [AGAINST=other/bfarm] [ROUNDS=11]
#              [OPTIONS='{"split_functions": false}'] [BENCH='more arguments of tests/bench/suite']
# A closer look at a few, with the tool's own costs, sampled profiles or BOLT:
#   make bench WORKLOADS='clang-bolt sqlite-perf' [ROUNDS=11] [OPTIONS=...] [KEEP_PROFILES=1]
#              [BENCH='more arguments of tests/bench/run']
ROUNDS ?= 11

bench:
	@$(INSTALL_PACKAGES) build bench $(if $(WORKLOADS),,suite) $(if $(filter %-bolt,$(WORKLOADS)),relink)
	@+$(AGAIN) all
ifdef WORKLOADS
	@tests/bench/run $(BUILD)/bfarm $(WORKLOADS) --rounds $(ROUNDS) \
	  $(if $(OPTIONS),--options '$(OPTIONS)') $(if $(KEEP_PROFILES),--keep-profiles) $(BENCH)
else
	@tests/bench/suite $(BUILD)/bfarm $(PROGRAMS) --rounds $(ROUNDS) $(if $(AGAINST),--against $(AGAINST)) \
	  $(if $(OPTIONS),--keys '{"options": $(OPTIONS)}') $(BENCH)
endif

.PHONY: bench
