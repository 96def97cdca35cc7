// USDT probes: notes that name a nop, on which a tracer sets a breakpoint.
#pragma once

#include "common/elf/debug_data.h"
#include "worker/debug/translation.h"

// The content of the probe section with a note added for each copy of a probe's nop.
bool probes_rewrite(struct bytes notes, const struct translation *translation, struct arena *arena,
                    struct bytes *rewritten, struct error *error);
