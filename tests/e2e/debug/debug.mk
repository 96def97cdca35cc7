TEST_PROGRAMS += $(BUILD)/tests/e2e/debug/compare

$(BUILD)/tests/e2e/debug/compare: tests/e2e/debug/compare.c $(BUILD)/libbfarm.a
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
