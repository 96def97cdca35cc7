// The files that a task makes. Each is new, and is never changed once a reply has named it.
#pragma once

#include "common/model/debug_task.h"

struct product {
  int descriptor;   // Negative if it could not be made.
  const char *path; // NULL for one in memory.
};

// An empty file, or -1.
int memory_file_create(struct error *error);

// An empty file in `folder`, or in memory if that is NULL or none can be made there: a
// launcher's nodes need not be able to write to it.
struct product product_create(const char *folder, struct arena *arena, struct error *error);
// Returns `is_sound`, unless closing fails. Other machines see the content only after this.
bool product_close(struct product product, bool is_sound, struct error *error);

// Describes a finished ELF file from `start` on in `ending`, which is one of the reply's. Sets
// `is_too_large` instead, if its bytes would have to be sent and do not fit.
bool product_describe(struct product product, uint64_t start, struct arena *arena,
                      struct debug_reply *reply, struct file_ending *ending, struct error *error);
