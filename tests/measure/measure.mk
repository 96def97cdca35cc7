# make test-identical [RACES=N]: how often "measure" finds a difference between identical files.
RACES ?= 100
IDENTICAL := $(BUILD)/tests/measure/identical

$(IDENTICAL): $(IDENTICAL).o $(BUILD)/libbfarm.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

test-identical:
	@$(INSTALL_PACKAGES) build test
	@+$(AGAIN) $(IDENTICAL)
	@cp tests/measure/manifest.json $(IDENTICAL).json
	@$(IDENTICAL) $(IDENTICAL).json $(RACES)

.PHONY: test-identical
-include $(IDENTICAL).d
