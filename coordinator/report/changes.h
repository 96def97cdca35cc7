// What became different between two reports.
#pragma once

#include "coordinator/report/briefing.h"

// A file has the first of these that applies.
// X(constant, name, tone, title)
#define CHANGE_KINDS(X)                                                                            \
  X(FAILED, "failed", TONE_BAD, "Newly failed")                                                    \
  X(CAUSE, "cause", TONE_BAD, "Fails for another reason")                                          \
  X(NEW, "new", TONE_PLAIN, "New in the batch")                                                    \
  X(GONE, "gone", TONE_PLAIN, "No longer in the batch")                                            \
  X(IDLE, "idle", TONE_PLAIN, "Not seen running")                                                  \
  X(LOST, "lost", TONE_WARNING, "No longer optimized")                                             \
  X(GREW, "grew", TONE_WARNING, "Grew")                                                            \
  X(GAINED, "gained", TONE_GOOD, "Newly optimized")                                                \
  X(MENDED, "mended", TONE_GOOD, "No longer fails")                                                \
  X(WORSE, "worse", TONE_WARNING, "Estimates got worse")                                           \
  X(BETTER, "better", TONE_GOOD, "Estimates got better")                                           \
  X(REASON, "reason", TONE_PLAIN, "Another status or reason")                                      \
  X(REBUILT, "rebuilt", TONE_PLAIN, "A new build")                                                 \
  X(OUTPUT, "output", TONE_PLAIN, "Another output")

enum file_change_kind {
#define X(constant, name, tone, title) SINCE_##constant,
  CHANGE_KINDS(X)
#undef X
  FILE_CHANGE_KINDS
};

struct file_change_info {
  const char *name;
  enum tone tone;
  const char *title;
};
extern const struct file_change_info file_change_infos[FILE_CHANGE_KINDS];

struct file_change {
  enum file_change_kind kind;
  const char *path;
  const struct report_entry *now; // One of them may be NULL.
  const struct report_entry *then;
  double heat; // The greater of the two runs'.
  const char *note;
};
typedef VECTOR(struct file_change) file_change_vector;

// The hottest first.
file_change_vector find_changes(const struct briefing *now, const struct briefing *then,
                                struct arena *arena);
