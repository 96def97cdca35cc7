// Evidence that an image finds its dynamic section by way of the C library.
// Collectors, snapshotters and relocators go on to read the relative relocations from DT_RELA, and
// would miss those that are packed.
#pragma once

#include "worker/ir/target.h"

// Each import that may lead there is a REFERENCE_SOUGHT.
void note_imported_ways(const struct input *input, const symbol_vector *exported,
                        struct arena *arena, reference_vector *references);

// A REFERENCE_CLEARED for each of those that the function calls, or else a REFERENCE_SOUGHT that
// nothing clears.
void judge_calls_for_headers(struct input *input, const struct scanned_region *region,
                             struct arena *arena, reference_vector *references);

// For an address to which undecoded code may refer.
void note_blind_call_for_headers(struct input *input, uint64_t target, struct arena *arena,
                                 reference_vector *references);
