// What a trial's commands see: the lineup's setting, a folder for counts, and chosen files in the
// places of the candidates' originals.
#pragma once

#include "coordinator/trial/lineup.h"
#include "coordinator/trial/reads.h"
#include "coordinator/trial/sandbox.h"

struct view {
  struct lineup *lineup;
  struct arena *arena;
  const char *counts;      // Where instrumented images count.
  const char *mount_point; // By which commands reach `counts`, if it had to be made elsewhere.
  struct sandbox scenery;  // What all runs share.
};

// Call view_close() even if this fails. A zeroed view may be closed too.
bool view_open(struct view *view, struct lineup *lineup, struct arena *arena, struct error *error);
void view_close(struct view *view);

bool view_empty_counts(const struct view *view, struct error *error);

struct stand_in {
  const struct candidate *candidate;
  const char *file;
};
typedef VECTOR(struct stand_in) stand_in_vector;

// The caller adds the commands, their logs and the callbacks.
struct sandbox view_sandbox(const struct view *view, const stand_in_vector *stand_ins,
                            struct arena *arena);

// Names a path that a command used in a way that outlasts the view. False if it is bfarm's own.
bool view_trace_back(const struct view *view, const struct path_use *use, struct used_path *used);
