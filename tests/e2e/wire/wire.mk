TEST_PROGRAMS += $(BUILD)/tests/describe-wire

$(BUILD)/tests/messages.inc: $(SOURCES)
	@mkdir -p $(@D)
	@sed -nE 's/^RECORD_TYPE\((\w+_(request|reply)),.*/MESSAGE(\1)/p' $^ | LC_ALL=C sort >$@

$(BUILD)/tests/describe-wire: tests/e2e/wire/describe.c $(BUILD)/tests/messages.inc $(BUILD)/libbfarm.a
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< $(BUILD)/libbfarm.a $(LIBRARIES)

tidy/tests/e2e/wire/describe.c: $(BUILD)/tests/messages.inc

schemas/wire-records.md: $(BUILD)/tests/describe-wire
	$< >$@

.PHONY: schemas/wire-records.md
