// The images of a batch as trials see them: each with its latest variant, and what trials have
// found out about it so far.
#pragma once

#include "coordinator/image/variant.h"
#include "coordinator/store/site.h"
#include "coordinator/trial/premises.h"

// Why an image has no output. Without a reason, it rules nothing.
struct ruling {
  enum image_status status;
  enum reason_code code;
  const char *reason;
};

struct candidate {
  const char *name; // In messages and the report.
  struct original original;
  // Where commands see its variant. A relative path is under the manifest's root, and an absolute
  // one under the setting's. None has a link in it.
  text_vector installed;
  const struct variant *variant; // NULL if none was made.
  struct ruling ruled_out;       // No more variants of it are made.
  struct ruling untrained;       // It holds if a variant lacks a profile.
  blame_vector blamed;           // Functions that later variants leave alone.
  enum check_result checked;
  struct slowdown slowdown;
  bool failed_trial; // It was ruled out for the very variant that would have been published.
};
typedef VECTOR(struct candidate *) candidate_list;

// Where commands run.
struct setting {
  const char *root;          // What they see as "/".
  text_vector variables;     // "NAME=value", in place of those of bfarm's own environment.
  const char *layer;         // Its files hide those of the root. See laying.h. May be NULL.
  const struct guest *guest; // If the root is one's tree. Commands then get a copy.
};

struct lineup {
  const struct manifest *manifest;
  struct workshop *workshop;
  const struct site *site;
  struct part part;
  bool retrain; // Train and measure even if what was kept still applies.
  struct setting setting;
  struct premises *premises;
  const char *label; // If the batch has several lineups, what tells its files apart. Else NULL.
  candidate_list candidates;
  struct variant_request request; // What their variants are made by.
  unsigned changes;               // How often a trial has left out a function or an image.
  unsigned failure_count;         // Of commands. It numbers their logs.
  bool is_repeating;              // The trial has run before in this batch.

  // What training leaves for the batch.
  const char *profile; // NULL if it ran none of this part's images.
  bool any_instrumented;

  // And measuring.
  struct findings *findings;
  measurement_vector measurements;
  double measuring_seconds;
};

// For the names of its files in the state folder.
const char *lineup_suffix(const struct lineup *lineup, struct arena *arena);

// Replaces the candidate's variant. Any thread may call, for a candidate of its own.
void candidate_remake(struct workshop *workshop, struct candidate *candidate,
                      const struct variant_request *request);
struct outcome candidate_outcome(const struct candidate *candidate);
bool candidate_is_rewritten(const struct candidate *candidate);

// Calls `visit` for each candidate's index, on as many threads as there is memory to remake them.
void lineup_each(const struct lineup *lineup, void (*visit)(void *context, size_t index),
                 void *context);
