// Keeps apart the runs that write one output. The parts of one division run together, and take
// turns only at single changes. Any other two runs exclude each other.
#pragma once

#include <pthread.h>

#include "common/base/error.h"
#include "coordinator/store/part.h"

struct turns {
  int file;
  struct part part;
  pthread_mutex_t lock;
  unsigned depth;
};

bool turns_open(struct turns *turns, const char *path, struct part part, struct error *error);
void turns_close(struct turns *turns);

// False while a run is going on that excludes this one.
bool turns_try_start(struct turns *turns);

// Between these, no other thread or part changes the output. They nest.
void turns_enter(struct turns *turns);
void turns_leave(struct turns *turns);
