// From the paths that a traced thread names to real ones, and back.
#pragma once

#include "coordinator/trial/divert/diversion.h"
#include "coordinator/trial/divert/tracee.h"

// One stop of one thread. Functions that take it settle the call when they fail, as in tracee.h.
struct stop {
  const struct diversion *diversion;
  struct tracee *tracee;
  // Gets an absolute path. May be NULL.
  void (*note_use)(void *context, const char *path, unsigned uses);
  void *context;
};

struct route {
  struct spot spot;
  const char *substitute; // The file to use in place of the spot's, or NULL.
  bool is_diverted;       // The kernel would not get there by the thread's own words.
};

// `path` starts from the descriptor `folder`, which may be AT_FDCWD.
bool route_find(const struct stop *stop, int folder, const char *path, bool follows, unsigned uses,
                struct route *route);

// Tells the coordinator, if the route leads to a substitute.
void route_note_opening(const struct stop *stop, const struct route *route);

// A link under /proc, as the thread should see it. `real` is what the kernel has there.
bool route_read_link(const struct stop *stop, const char *link, char real[PATH_MAX],
                     char target[PATH_MAX]);

bool stop_fail(const struct stop *stop, int problem);
bool stop_has_own_root(const struct stop *stop);
