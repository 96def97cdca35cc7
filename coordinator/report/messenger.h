// How a batch keeps in touch with whoever started it. Any thread may call.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "coordinator/report/observer.h"

struct messenger {
  struct observer observer;
  const atomic_bool *cancelled; // May be NULL.
  pthread_mutex_t lock;
};

void say(struct messenger *messenger, enum severity severity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void say_progress(struct messenger *messenger, const struct progress *progress);
bool is_cancelled(const struct messenger *messenger);
