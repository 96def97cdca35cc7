// What a trial's commands see: the lineup's setting, a folder for counts, and chosen files in the
// places of the candidates' originals. It is made of mounts, or where those are refused, by
// diversion.
#pragma once

#include "coordinator/trial/lineup.h"
#include "coordinator/trial/mounts.h"
#include "coordinator/trial/reads.h"

struct view {
  struct lineup *lineup;
  struct arena *arena;
  struct collage collage;
  const char *counts; // Where instrumented images count.
  const char *scratch;
  // Holds the guest's root or the layer, or is NULL. Their files have the owners and modes that
  // their packages chose, and anyone can read a mount's path in /proc. So it is closed to others.
  const char *enclosure;
  const char *watched;      // A variant's name is opened there when a command opens the variant.
  const char *outer_folder; // In /tmp, where the state folder will not do. May be NULL.
  const char *short_root;   // See struct diversion.
  uint64_t copied_at;       // When the guest's root was last put back.
  struct mount_plan mounts;
  struct sandbox scenery; // What all runs share.
};

// Call view_close() even if this fails. A zeroed view may be closed too.
bool view_open(struct view *view, struct lineup *lineup, struct arena *arena, struct error *error);
void view_close(struct view *view);

// Comes before each run. A guest's files are put back as they were, and any other root is left
// alone.
bool view_renew(struct view *view, struct error *error);
bool view_empty_counts(const struct view *view, struct error *error);

// Shows the folder for counts in place of one of the root's.
void view_cover(struct view *view, const char *path);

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
