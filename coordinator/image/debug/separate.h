// Separate debug files: finding the input's, and describing the output's.
#pragma once

#include "common/writer/section_table.h"
#include "coordinator/image/pipeline.h"

#define DEBUG_LINK_SECTION ".gnu_debuglink"

// Looks where gdb does, inside job->root. If a file is there but will not do, `*objection` says so;
// otherwise its text is empty. If its cause is a mishap, there is no telling whether one would do.
bool debug_file_open(const struct image_job *job, struct arena *arena, struct image *debug,
                     struct error *objection);

// Starts the empty `file` as a debug file for the finished `output`. The table has the output's
// loaded sections, emptied but for the notes, and the unloaded ones of `debug`.
bool debug_file_begin(const struct section_table *output, const struct image_job *job,
                      const struct image *debug, int file, struct arena *arena,
                      struct section_table *table, struct error *error);

// Adds to the output a link to the finished `debug_file`, by the name that its build-id gives it.
bool debug_link_add(struct section_table *output, struct bytes build_id, int debug_file,
                    struct error *error);
