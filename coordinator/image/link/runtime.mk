# The counting runtime's code, as the lists of bytes that runtime.c includes.
$(BUILD)/coordinator/image/link/runtime/%.inc: $(BUILD)/worker/runtime/%.bin
	@mkdir -p $(@D)
	@od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(BUILD)/coordinator/image/link/runtime.o tidy/coordinator/image/link/runtime.c: \
  $(BUILD)/coordinator/image/link/runtime/x86_64.inc $(BUILD)/coordinator/image/link/runtime/aarch64.inc
