# A bfarm whose linker makes mistakes on request.
TEST_PROGRAMS += $(BUILD)/tests/mislinking-bfarm
$(BUILD)/tests/mislinking-bfarm: $(BUILD)/tests/e2e/verify/faults.o $(MAIN) $(BUILD)/libbfarm.a
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--wrap=output_write,--wrap=is_relocated,--wrap=address_map_write -o $@ $^ $(LIBRARIES)

-include $(BUILD)/tests/e2e/verify/faults.d
