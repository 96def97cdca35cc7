// Has a worker make an output's debug data and probes cover the copies, and puts what it makes into
// the output's files. The coordinator itself reads none of that data, so it can do no harm here.
#pragma once

#include "coordinator/image/image_work.h"
#include "coordinator/image/link/link.h"

// Carries out `keep_breakpoints`, the one part of a recipe that depends on what is in the image.
bool suit_debuggers(struct image_work *work, struct recipe *recipe, struct error *error);

// Fills the work's `described`, once it has fragments. DWARF that cannot be read describes none.
bool find_described(struct image_work *work, struct error *error);

struct debug_outcome {
  text_vector warnings; // For what could not be updated.
  bool wrote_debug_output;
};

// Replaces the unloaded sections of the job's linked output, and fills its `debug_output` if the
// input has a separate debug file. Data that is bad, or that keeps costing workers, is done
// without.
bool debug_in_workers(struct image_work *work, const struct linked *linked, struct arena *arena,
                      struct debug_outcome *outcome, struct error *error);
