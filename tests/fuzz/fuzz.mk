# `make fuzz` runs libFuzzer on each parser, under ASan and UBSan; see docs/safety.md.
FUZZ_TARGETS ?= unwind exceptions map image perf profile stored wire manifest
FUZZ_SECONDS ?= 60
FUZZ := $(BUILD)/fuzz
# clang does not define the macro by which arenas learn of ASan.
FUZZ_FLAGS := -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
  -D__SANITIZE_ADDRESS__

fuzz: $(BUILD)/bfarm
	@$(INSTALL_PACKAGES) test fuzz
	@+$(AGAIN) BUILD=$(FUZZ) CC=clang CFLAGS='$(FUZZ_FLAGS)' $(FUZZ)/fuzzer
	@tests/fuzz/seeds $< $(FUZZ)/corpus
	@status=0; for target in $(FUZZ_TARGETS); do \
	  FUZZ_TARGET=$$target $(FUZZ)/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=65536 \
	    -artifact_prefix=$(FUZZ)/$$target- $(FUZZ)/corpus/$$target 2>$(FUZZ)/$$target.log || status=1; \
	  echo "$$target: $$(grep -aE '^(Done|SUMMARY)' $(FUZZ)/$$target.log)"; \
	done; exit $$status

$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/targets.o $(BUILD)/libbfarm.a
	@$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

TEST_PROGRAMS += $(BUILD)/tests/mutate
$(BUILD)/tests/mutate: $(BUILD)/tests/fuzz/mutate.o $(BUILD)/tests/fuzz/targets.o $(BUILD)/libbfarm.a
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
.PHONY: fuzz
