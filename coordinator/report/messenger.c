#include "coordinator/report/messenger.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/error.h"

void say(struct messenger *messenger, enum severity severity, const char *format, ...) {
  char text[2 * sizeof(struct error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  pthread_mutex_lock(&messenger->lock);
  messenger->observer.line(messenger->observer.context, severity, text);
  pthread_mutex_unlock(&messenger->lock);
}

void say_progress(struct messenger *messenger, const struct progress *progress) {
  pthread_mutex_lock(&messenger->lock);
  if (messenger->observer.progress)
    messenger->observer.progress(messenger->observer.context, progress);
  pthread_mutex_unlock(&messenger->lock);
}

bool is_cancelled(const struct messenger *messenger) {
  return messenger->cancelled && atomic_load(messenger->cancelled);
}
