// One service's hold on its state folder. A lock keeps a second service out, and a note tells the
// next one whether this one crashed: a kill says nothing about the running jobs, but a crash may.
#pragma once

#include "common/base/error.h"

struct tenure {
  int file;
  bool predecessor_crashed;
};

// `path` names the lock file. A process holds one tenure at most.
bool tenure_begin(const char *path, struct tenure *tenure, struct error *error);
// Once the predecessor's crash has been dealt with.
void tenure_watch_for_crashes(const struct tenure *tenure);
void tenure_end(const struct tenure *tenure);
