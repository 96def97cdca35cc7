// What survey.c and scan.c leave to other files.
#pragma once

#include "common/model/reason.h"
#include "worker/ir/target.h"

struct refusal {
  enum reason_code code;
  const char *text; // NULL if the image is accepted.
};

// refusals.c: why the image at `path` must not be rewritten at all, however sound each function
// looks, in words that a packager understands.
struct refusal find_refusal(const struct image *image, const char *path, struct arena *arena);

// loader.c: notes what must stay in place in glibc's dynamic loader, and does nothing to other
// images. `exported` are the dynamic symbols.
void restrict_glibc_loader(const struct input *input, const symbol_vector *exported,
                           struct arena *arena, struct survey_reply *reply);

// search.c: where glibc's loader searches for symbols. It leaves `found` zero for other images.
void find_loader_search(struct input *input, const symbol_vector *exported, struct arena *arena,
                        struct loader_search *found);
// search_loop.c
bool loops_over_scope(struct input *input, const struct region *region);

// pointers.c: appends what one section of data may say of code. The regions must have been found.
void find_bare_pointers(const struct input *input, const struct section *section,
                        struct arena *arena, reference_vector *references);

// scan.c: notes a REFERENCE_SCRATCH_RESULT. False if it has just done so.
bool scan_note_doubt(struct scan *scan, uint64_t function);

// scratch.c: notes if the region reads scratch that it starts with, or that a call leaves.
void note_passed_scratch(struct input *input, const struct region *region,
                         const struct scanned_region *scanned);
// The same for the calls in a piece of code between the regions.
void note_scratch_in_gap(const struct scanned_region *piece);
