# make bench-scaling [STUDIES='optimize instrument many'] [BENCH='more arguments of tests/bench/scaling']
bench-scaling:
	@$(INSTALL_PACKAGES) build bench relink
	@+$(AGAIN) all
	@tests/bench/scaling $(BUILD)/bfarm $(STUDIES) $(BENCH)

.PHONY: bench-scaling
