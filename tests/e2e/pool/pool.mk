TEST_PROGRAMS += $(BUILD)/tests/faulty-bfarm

$(BUILD)/tests/faulty-bfarm: $(BUILD)/tests/e2e/pool/faults.o $(MAIN) $(BUILD)/libbfarm.a
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--wrap=serve_tasks,--wrap=pool_start_alone,--wrap=mkostemp -o $@ $^ $(LIBRARIES)

-include $(BUILD)/tests/e2e/pool/faults.d
