// Runs a list of shell commands in a private mount namespace, under a supervising process.
// The commands share the namespace, so one may start a server for the next. When the list ends, is
// cancelled, or the coordinator dies, the supervisor ends all that the commands left running.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"
#include "coordinator/trial/stopwatch.h"
#include "coordinator/trial/tracer.h"

struct binding {
  const char *source;
  const char *target; // Must exist, and be a folder if the source is one.
  bool read_only;     // For a file. A folder brings the mounts below it along.
};
typedef VECTOR(struct binding) binding_vector;

struct sandbox {
  binding_vector bindings; // Mounted in order.
  const char *new_root;    // For chroot(), or NULL.
  const char *folder;      // Where commands start, as they see it.
  text_vector variables;   // "NAME=value", added to the environment.
  text_vector commands;
  text_vector logs;         // For each command, the file that gets its output.
  uint64_t timeout_seconds; // For each command. Zero for none.
  bool is_timed;
  // Called several times a second while command `index` runs. Returns false to stop the run.
  bool (*poll)(void *context, size_t index);
  // Called at least once for each way in which the commands use a path. May be NULL.
  void (*note_use)(void *context, const struct path_use *use);
  void *context;
};

// The first command that failed ends the list.
struct sandbox_result {
  size_t passed;
  int wait_status; // Of the one that failed.
  bool timed_out;
  struct cpu_time cpu_time; // Of all that timed commands started, if they passed.
  bool has_blind_spot;      // `note_use` may have missed something.
  bool met_debugger;        // The list was cut short, and can be run only without `note_use`.
};

// Fails if the commands could not be run at all, or `poll` stopped them.
bool sandbox_run(const struct sandbox *sandbox, struct sandbox_result *result, struct error *error);
