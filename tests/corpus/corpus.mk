# make compare-bytes [BASE=COMMIT]: whether the working tree writes the same outputs as that commit.
BASE ?= HEAD
CORPUS := $(BUILD)/corpus

compare-bytes:
	@$(INSTALL_PACKAGES) build test debug
	@rm -rf $(CORPUS)/base && mkdir -p $(CORPUS)/base
	@git archive $(BASE) | tar -x -C $(CORPUS)/base
	@+$(AGAIN) -C $(CORPUS)/base BUILD=build all
	@+$(AGAIN) all
	@tests/corpus/compare $(CORPUS)/base/build/bfarm $(BUILD)/bfarm $(CORPUS) $(ONLY)

.PHONY: compare-bytes
