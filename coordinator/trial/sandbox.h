// Runs a list of shell commands under a supervising process, in a private mount namespace or
// diverted. The commands share their view, so one may start a server for the next. When the list
// ends, is cancelled, or the coordinator dies, the supervisor ends all that the commands left
// running.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"
#include "coordinator/trial/account.h"
#include "coordinator/trial/stopwatch.h"
#include "coordinator/trial/tracer.h"

// A folder brings the mounts below it along, except in an overlay.
enum binding_kind {
  BIND_WRITABLE,
  BIND_IF_PRESENT, // Likewise, but someone may have removed the source meanwhile.
  BIND_READ_ONLY,  // For a file.
  BIND_OVERLAY,    // Shows the files of both folders. What is written there lasts for this run.
};

struct binding {
  const char *source;
  const char *target; // Must exist, and be a folder if the source is one.
  enum binding_kind kind;
};
typedef VECTOR(struct binding) binding_vector;

struct sandbox {
  binding_vector bindings; // Mounted in order.
  const char *new_root;    // For chroot(), or NULL.
  // Or else, where bfarm may not mount: why, with the remedy, and what takes their place.
  const char *obstacle;
  const struct diversion *diversion;
  const char *scratch;           // A folder for overlays to be built in, or the diversion's stage.
  const char *folder;            // Where commands start, as they see it.
  text_vector variables;         // "NAME=value". The last of a name counts.
  bool has_own_environment;      // Otherwise they are added to bfarm's.
  const struct account *account; // Whom commands run as. May be NULL.
  text_vector shell;             // The words before "-c", if not /bin/sh.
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
// Makes only the namespace and the bindings. A message starts with "cannot", and has the remedy.
bool sandbox_try(const struct sandbox *sandbox, struct error *error);
