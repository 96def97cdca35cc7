# The loader's index is built like the counting runtime, but for speed and with unwind records.
INDEX_SOURCES := $(addprefix worker/runtime/index/,index.c fetch.c objects.c)
INDEX_FLAGS = $(FREESTANDING_FLAGS) -O2 -fasynchronous-unwind-tables \
  -Wl,-T,worker/runtime/index/index.ld

$(BUILD)/worker/runtime/%-index.bin $(BUILD)/worker/runtime/%-index-frames.bin: \
  $(BUILD)/worker/runtime/%.compiler $(wildcard worker/runtime/index/* worker/runtime/*.h) \
  common/model/index_parameters.h
	@echo "  CC  worker/runtime/index for $*"
	@set -e; stem=$(@D)/$*-index; \
	if [ "$$(cat $<)" = none ]; then : >$$stem.bin; : >$$stem-frames.bin; else \
	  $$(cat $<) $(INDEX_FLAGS) $(RUNTIME_FLAGS_$*) -DARCHITECTURE_HEADER='"worker/runtime/$*.h"' \
	    -o $$stem.elf worker/runtime/index/$*.S $(INDEX_SOURCES); \
	  $(OBJCOPY) -I elf64-little -O binary -j .text $$stem.elf $$stem.bin; \
	  $(OBJCOPY) -I elf64-little -O binary -j .eh_frame $$stem.elf $$stem-frames.bin; fi

.SECONDARY: $(foreach part,index index-frames,$(RUNTIME_ARCHITECTURES:%=$(BUILD)/worker/runtime/%-$(part).bin))
