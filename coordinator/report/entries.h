// What a briefing needs of each row of a report. It is taken from the JSON alone, so that a batch,
// a merge and `bfarm report` all say the same.
#pragma once

#include <jansson.h>

#include "coordinator/store/result.h"

struct coded_warning {
  enum reason_code code;
  const char *text;
};

struct report_entry {
  const char *path;
  const char *installed; // The part of it after any package's.
  const char *package;   // These may be NULL.
  const char *path_hex;
  const char *reason;
  const char *build_id;
  const char *output_build_id;
  enum image_status status;
  enum reason_code code; // None if it has copies, or is a package that was made.
  bool has_code;         // The report gives it. If not, it follows from the status.
  bool is_package;
  bool has_copies;
  VECTOR(struct coded_warning) warnings;
  const char *blame; // About the functions that a command failed with, or NULL.
  uint64_t faults;   // Functions that bfarm's own faults left without copies.

  uint64_t weight;
  bool has_few_samples; // And nothing better.
  text_vector recordings;
  // Shares of its own time.
  double moved;
  double blamed;
  double faulty;

  // Zero where there is no output, or no such figure.
  uint64_t size_before;
  uint64_t size_after;
  uint64_t pages_before;
  uint64_t pages_after;
  bool counts_old_pages; // Reports of 0.1.0 leave most of them out.
  uint64_t branches_before;
  uint64_t branches_after;

  // Shares of all the recorded time, once divide_time() has run.
  double heat;
  double optimized;
  double build_heat; // With that of the other files that are the same build.

  // For a package, once link_packages() has run.
  const struct report_entry *first_member; // NULL if it has none, as when it cannot be opened.
  double members_heat;
};
typedef VECTOR(struct report_entry) report_entry_vector;

struct named_entry {
  const char *name;
  struct report_entry *entry;
};
typedef VECTOR(struct named_entry) name_index;

struct report_entry entry_from_json(const json_t *image, struct arena *arena);

// After divide_time().
void link_packages(report_entry_vector *entries, struct arena *arena);

static inline bool is_unopened_package(const struct report_entry *entry) {
  return entry->is_package && !entry->first_member &&
         (entry->status == STATUS_FAILED || entry->status == STATUS_REFUSED);
}
