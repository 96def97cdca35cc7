// The files that get the commands' output. Their names are relative to the state folder.
#pragma once

#include "coordinator/trial/lineup.h"

struct logs {
  const char *state;
  const char *trial; // Its name.
  const char *folder;
  int lock_file;
  size_t first_command; // How many of the manifest's list come before those being run.
};

// Removes the trial's logs of earlier runs, which would pass for this one's. While another run
// writes to the usual folder, this one gets a folder of its own.
bool logs_open(struct logs *logs, const struct lineup *lineup, const char *trial,
               struct arena *arena, struct error *error);
// Does nothing to a zeroed one.
void logs_close(struct logs *logs);

// `purpose` is "", ".originals", ".bisect", ".race" or ".failure-N".
const char *log_name(const struct logs *logs, size_t command, const char *purpose,
                     struct arena *arena);

// Returns the name that the log has afterwards.
const char *log_rename(const struct logs *logs, const char *from, const char *to);
