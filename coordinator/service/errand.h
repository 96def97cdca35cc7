// Blocking code on a thread of its own, which wakes the event loop when it ends. libuv's pool of
// threads would not do: four errands that take long would hold up all others.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <uv.h>

#include "common/base/error.h"

struct errand {
  void (*run)(void *context);
  void *context;
  uv_async_t *wake;
  pthread_t thread;
  bool has_thread;
  atomic_bool ended;
};

// The caller sets the first three members.
bool errand_start(struct errand *errand, struct error *error);
// Whether `run` has returned. If so, its thread is gone, and what it wrote may be read.
bool errand_has_ended(struct errand *errand);
