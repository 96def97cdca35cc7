// Replaces the old uploads in a folder with one file, which gives a night the same counts.
//
// That file lists the uploads that it holds, and readers pass those over. So renaming it into place
// is the one step that changes anything, and removing the uploads afterwards is only tidying.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

#define HALF_LIFE_AS_BEFORE UINT64_MAX

struct fold_request {
  const char *folder;
  uint64_t half_life; // In seconds, zero, or HALF_LIFE_AS_BEFORE.
  uint64_t kept_age;  // Younger uploads stay. In seconds, from the newest.
  uint64_t now;       // Uploads from well after this stay too.
  unsigned threads;
};

struct fold_result {
  const char *path;
  size_t folded;  // Uploads that the file has gained.
  size_t removed; // Those, and any that it held already.
  size_t left;    // Files of any kind that stay beside it.
  text_vector warnings;
};

// The result lives in `arena`, and has its warnings after a failure too.
bool fold_uploads(const struct fold_request *request, struct arena *arena,
                  struct fold_result *result, struct error *error);
