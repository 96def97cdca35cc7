# `make fuzz` runs libFuzzer on each parser, under ASan and UBSan; see docs/testing.md.
FUZZ_TARGETS ?= unwind exceptions map image dwarf perf profile stored wire manifest rpm layer
FUZZ_SECONDS ?= 60
FUZZ := $(BUILD)/fuzz
# clang does not define the macro by which arenas learn of ASan.
FUZZ_FLAGS := -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
  -D__SANITIZE_ADDRESS__

# msgpack-c asks for room for as many items as an array claims, and copes with a refusal.
FUZZ_START_wire := ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=1025

fuzz: $(BUILD)/bfarm
	@$(INSTALL_PACKAGES) test fuzz
	@+$(AGAIN) BUILD=$(FUZZ) CC=clang CFLAGS='$(FUZZ_FLAGS)' $(FUZZ)/fuzzer
	@tests/fuzz/seeds $< $(FUZZ)/corpus
	@$(MAKE) --no-print-directory --keep-going $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%:
	@$(FUZZ_START_$*) FUZZ_TARGET=$* FUZZ_SEEDS=$(FUZZ)/corpus \
	  $(FUZZ)/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=65536 \
	  -artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* 2>$(FUZZ)/$*.log; status=$$?; \
	echo "$*: $$(grep -aE '^(Done|SUMMARY)' $(FUZZ)/$*.log)"; exit $$status

FUZZ_OBJECTS := $(BUILD)/tests/fuzz/targets.o $(BUILD)/tests/fuzz/pipeline.o $(BUILD)/libbfarm.a
FUZZ_WRAPS := -Wl,--wrap=pool_run,--wrap=serve_tasks

$(BUILD)/fuzzer: $(FUZZ_OBJECTS)
	@$(CC) $(ALL_CFLAGS) $(FUZZ_WRAPS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

TEST_PROGRAMS += $(BUILD)/tests/mutate
$(BUILD)/tests/mutate: $(BUILD)/tests/fuzz/mutate.o $(FUZZ_OBJECTS)
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(FUZZ_WRAPS) -o $@ $^ $(LIBRARIES)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
.PHONY: fuzz
