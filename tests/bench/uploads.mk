# make bench-uploads [UPLOADS='1000 10000']
UPLOADS ?= 1000 10000
bench-uploads:
	@$(INSTALL_PACKAGES) build test bench
	@+$(AGAIN) all $(BUILD)/tests/draw-uploads
	@BUILD=$(BUILD) tests/bench/uploads $(UPLOADS)

$(BUILD)/tests/draw-uploads: $(BUILD)/tests/bench/draw_uploads.o $(BUILD)/libbfarm.a
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

-include $(BUILD)/tests/bench/draw_uploads.d

.PHONY: bench-uploads
