# The code of worker/runtime, as the lists of bytes that each architecture's file includes.
$(BUILD)/coordinator/image/link/runtime/%.inc: $(BUILD)/worker/runtime/%.bin
	@mkdir -p $(@D)
	@od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(RUNTIME_ARCHITECTURES:%=$(BUILD)/coordinator/image/link/%.o): \
  $(BUILD)/coordinator/image/link/%.o: $(BUILD)/coordinator/image/link/runtime/%.inc \
  $(BUILD)/coordinator/image/link/runtime/%-index.inc \
  $(BUILD)/coordinator/image/link/runtime/%-index-frames.inc
