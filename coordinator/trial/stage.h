// The scene for "train" and "check": the root as it is, but with chosen outputs at the paths of
// their inputs. It notes which of those the commands open.
#pragma once

#include "coordinator/batch/state.h"
#include "coordinator/trial/logs.h"
#include "coordinator/trial/reads.h"
#include "coordinator/trial/sandbox.h"

typedef VECTOR(struct item *) item_list;

struct stage {
  struct batch *batch;
  const char *step; // "train" or "check"
  text_vector commands;
  struct arena arena;
  const char *counts;      // Where instrumented images count. Emptied before each run.
  const char *mount_point; // By which commands reach `counts`, if it had to be made elsewhere.
  struct sandbox scenery;  // What all runs share.
  struct logs logs;
  bool notes_reads;   // In each run that has no special purpose,
  struct reads reads; // and these are the last one's.
};

bool stage_open(struct stage *stage, struct batch *batch, const char *step, text_vector commands,
                struct error *error);
void stage_close(struct stage *stage);

struct stage_run {
  item_list shown;
  size_t command_count; // Only the first so many are run.
  const char *purpose;  // For the names of logs: "", ".originals", ".bisect".
  // Results.
  struct sandbox_result result;
  item_list opened; // Of `shown`, in the same order. It lives in the stage's arena.
};

// Fails only if the commands could not be run.
bool stage_run(struct stage *stage, struct stage_run *run, struct error *error);
