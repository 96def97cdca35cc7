// Evidence that a program reads, patches or locates its own code, which must then stay as it is.
#pragma once

#include "worker/ir/target.h"

// From what a region does with the addresses that it forms. It lists its uses of variables too.
void find_evidence_in_code(struct input *input, const struct scanned_region *region,
                           struct arena *arena, struct scan_reply *reply);

// From what it does with those that it may load from variables.
void find_evidence_in_reader(struct input *input, const struct scanned_region *region,
                             const variable_use_vector *assignments, struct arena *arena,
                             finding_vector *findings);

// From a section of data that is one table of places in code, or that names a signal handler.
void find_evidence_in_data(struct input *input, const struct section *section, struct arena *arena,
                           finding_vector *findings);
