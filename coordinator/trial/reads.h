// The files and folders that training used, and whether they still are as it left them.
#pragma once

#include "common/base/digest.h"
#include "common/wire/record.h"
#include "coordinator/trial/lineup.h"

enum {
  USED_LAYER = 16, // Packages had a part in what was found there.
};

struct used_path {
  const char *root; // What stands for "/".
  const char *path;
  unsigned uses; // Of enum use, and USED_LAYER.
  struct digest version;
};
typedef VECTOR(struct used_path) used_path_vector;
extern const struct record_type used_path_type;

// What was at a path when a command used it.
struct glimpse {
  struct used_path used;
  struct digest file; // Of its status.
  text_vector names;  // In a folder that was listed.
};

struct reads {
  used_path_vector paths;
  VECTOR(struct glimpse) glimpses;
  uint64_t started_at; // In nanoseconds, as files have their times.
  const char *doubt;   // Why the list cannot be relied on, or NULL.
};

// Empties the list.
void reads_begin(struct reads *reads);
// To be called as soon as the command has used the path.
void reads_add(struct reads *reads, const struct lineup *lineup, struct used_path used,
               struct arena *arena);
// Takes the versions, after the commands have ended, and drops what they only wrote.
void reads_end(struct reads *reads, const struct lineup *lineup, struct arena *arena);

// The first whose version is another now, or NULL.
const struct used_path *first_changed(const used_path_vector *paths, const struct lineup *lineup);
