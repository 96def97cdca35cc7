// The files that get the commands' output. Their names are relative to the state folder.
#pragma once

#include "coordinator/trial/lineup.h"

struct logs {
  const char *state;
  const char *trial; // Its name.
  const char *folder;
  int lock_file;
};

// Removes the trial's earlier logs, which would pass for this run's. While another run writes to
// the usual folder, this one gets a folder of its own.
bool logs_open(struct logs *logs, const struct lineup *lineup, const char *trial,
               struct arena *arena, struct error *error);
// Does nothing to a zeroed one.
void logs_close(struct logs *logs);

// `purpose` is "", ".originals", ".bisect" or ".failure-N".
const char *log_name(const struct logs *logs, size_t command, const char *purpose,
                     struct arena *arena);

// Returns the name that the log has afterwards.
const char *log_rename(const struct logs *logs, const char *from, const char *to);
