# The counting runtime is built for every architecture, as plain bytes that bfarm embeds.
RUNTIME_SOURCES := worker/runtime/start.c worker/runtime/counts.c worker/runtime/confinement.c
RUNTIME_INPUTS := $(wildcard worker/runtime/*) common/profile/counts_header.h \
  common/profile/runtime_parameters.h
OBJCOPY ?= objcopy

# CFLAGS are left out: sanitizers and hardening need a C library, which the runtime cannot have.
FREESTANDING_FLAGS := -std=gnu11 $(WARNINGS) -I. -ffreestanding -nostdlib -static -fpie \
  -fvisibility=hidden -fno-stack-protector -fno-jump-tables -mgeneral-regs-only -Wl,--build-id=none
RUNTIME_FLAGS := $(FREESTANDING_FLAGS) -Os -fno-asynchronous-unwind-tables \
  -Wl,-T,worker/runtime/runtime.ld
# The tiny model forms addresses without adrp, so the code needs no page alignment.
RUNTIME_FLAGS_aarch64 := -mcmodel=tiny

# RUNTIME_CC_x86_64 and RUNTIME_CC_aarch64 may be set to override the search.
runtime_compiler = $(or $(RUNTIME_CC_$(1)),$(shell \
  if $(CC) -dumpmachine | grep -q '^$(1)-'; then echo '$(CC)'; \
  elif command -v $(1)-linux-gnu-gcc >/dev/null; then echo $(1)-linux-gnu-gcc; \
  elif command -v clang >/dev/null && command -v ld.lld >/dev/null; then \
    echo clang --target=$(1)-linux-gnu -fuse-ld=lld; \
  else echo none; fi))

# Rewritten only when it changes, so that installing a compiler later is noticed.
$(BUILD)/worker/runtime/%.compiler: always
	@mkdir -p $(@D)
	@compiler='$(call runtime_compiler,$*)'; \
	[ "$$compiler" != none ] || echo "  NOTE  This bfarm will optimize $* files but not instrument" \
	  "them. For that, install gcc-$(subst _,-,$*)-linux-gnu, or clang and lld, and run make again."; \
	[ "$$(cat $@ 2>/dev/null)" = "$$compiler" ] || echo "$$compiler" >$@

$(BUILD)/worker/runtime/%.bin: $(BUILD)/worker/runtime/%.compiler $(RUNTIME_INPUTS)
	@echo "  CC  worker/runtime for $*"
	@set -e; if [ "$$(cat $<)" = none ]; then : >$@; else \
	  $$(cat $<) $(RUNTIME_FLAGS) $(RUNTIME_FLAGS_$*) -DARCHITECTURE_HEADER='"worker/runtime/$*.h"' \
	    -o $(@:.bin=.elf) worker/runtime/$*.S $(RUNTIME_SOURCES); \
	  $(OBJCOPY) -I elf64-little -O binary -j .text $(@:.bin=.elf) $@; fi

# clang-tidy reads the runtime as the host's.
tidy/worker/runtime/%: TIDY_FLAGS = -ffreestanding -DARCHITECTURE_HEADER='"worker/runtime/$(shell uname -m).h"'

.SECONDARY: $(foreach kind,compiler bin,$(RUNTIME_ARCHITECTURES:%=$(BUILD)/worker/runtime/%.$(kind)))
.PHONY: always
