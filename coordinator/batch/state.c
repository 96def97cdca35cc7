#include "coordinator/batch/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

bool batch_cancelled(const struct batch *batch) {
  return batch->request.cancelled && atomic_load(batch->request.cancelled);
}

void batch_say(struct batch *batch, enum severity severity, const char *format, ...) {
  char text[2 * sizeof(struct error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  const struct observer *observer = &batch->request.observer;
  pthread_mutex_lock(&batch->lock);
  observer->line(observer->context, severity, text);
  pthread_mutex_unlock(&batch->lock);
}

void batch_progress(struct batch *batch, const struct progress *progress) {
  const struct observer *observer = &batch->request.observer;
  pthread_mutex_lock(&batch->lock);
  if (observer->progress)
    observer->progress(observer->context, progress);
  pthread_mutex_unlock(&batch->lock);
}

const char *batch_keep_text(struct batch *batch, const char *text) {
  pthread_mutex_lock(&batch->lock);
  text = arena_text(&batch->arena, text);
  pthread_mutex_unlock(&batch->lock);
  return text;
}

void batch_warn(struct batch *batch, const char *warning) {
  batch_say(batch, SEVERITY_WARNING, "%s", warning);
  pthread_mutex_lock(&batch->lock);
  vector_push(&batch->arena, &batch->record.warnings, arena_text(&batch->arena, warning));
  pthread_mutex_unlock(&batch->lock);
}

void batch_warn_about(struct batch *batch, struct item *item, const char *warning) {
  pthread_mutex_lock(&batch->lock);
  vector_push(&batch->arena, &item->outcome.warnings, arena_text(&batch->arena, warning));
  pthread_mutex_unlock(&batch->lock);
}

void item_unstage(struct item *item) {
  if (item->staged)
    unlink(item->staged);
  if (item->staged_debug)
    unlink(item->staged_debug);
  item->staged = item->staged_debug = NULL;
}

void item_settle(struct batch *batch, struct item *item, enum image_status status,
                 const char *reason) {
  item_unstage(item);
  item->outcome.status = status;
  item->outcome.reason = batch_keep_text(batch, reason);
  item->outcome.result = NULL;
}
