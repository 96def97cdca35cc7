// A trial runs a list of commands on the root as it is, but with chosen variants at the paths of
// their originals. It tells how far the commands got, and which of the variants they opened.
#pragma once

#include "coordinator/trial/lineup.h"
#include "coordinator/trial/logs.h"
#include "coordinator/trial/view.h"

struct trial {
  struct lineup *lineup;
  const char *name; // The manifest's key.
  text_vector commands;
  struct arena arena;
  struct view view;
  struct logs logs;
  bool is_training;   // The variants are instrumented, and will not be published.
  bool is_measuring;  // No variant may be remade, and in doubt one counts as opened.
  bool notes_reads;   // In each round that has no special purpose,
  struct reads reads; // and these are the last one's.
};

// Call trial_close() even if this fails.
bool trial_open(struct trial *trial, struct lineup *lineup, const char *name, text_vector commands,
                struct error *error);
void trial_close(struct trial *trial);

// One run of the commands.
struct round {
  candidate_list shown;
  size_t command_count; // Only the first so many are run.
  const char *purpose;  // For the names of logs: "", ".originals", ".bisect".
  // Results.
  struct sandbox_result result;
  candidate_list opened; // Of `shown`, in the same order. It lives in the trial's arena.
};

// Fails only if the commands could not be run.
bool trial_run(struct trial *trial, struct round *round, struct error *error);

// "check command 2 (make test) exited with 1"
const char *trial_describe_failure(struct trial *trial, const struct sandbox_result *result);
