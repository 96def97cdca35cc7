# make bench-profiles [STUDIES='samples:clang stale'] [ROUNDS=11]
#                     [BENCH='more arguments of tests/bench/profiles']
bench-profiles:
	@$(INSTALL_PACKAGES) build bench relink
	@+$(AGAIN) all
	@tests/bench/profiles $(STUDIES) --bfarm $(BUILD)/bfarm --rounds $(ROUNDS) $(BENCH)

.PHONY: bench-profiles
