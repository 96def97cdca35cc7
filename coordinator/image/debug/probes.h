// USDT probes: notes that name a nop, on which a tracer sets a breakpoint.
#pragma once

#include "coordinator/image/debug/translation.h"

#define PROBE_SECTION ".note.stapsdt"

// The content of the probe section with a note added for each copy of a probe's nop.
bool probes_rewrite(struct bytes notes, const struct translation *translation, struct arena *arena,
                    struct bytes *rewritten, struct error *error);
