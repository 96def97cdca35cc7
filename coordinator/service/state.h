// What the service's files share. One event loop does everything but the errands: batches, and
// reading manifests. Those may use the settings, the pool and the queue, and wake the loop.
#pragma once

#include <uv.h>

#include "coordinator/service/queue.h"
#include "coordinator/service/service.h"

struct service {
  const struct service_settings *settings;
  struct arena arena;
  json_int_t start_time;
  struct pool *pool;
  struct queue *queue;
  struct runners *runners;
  struct listener *listener;

  uv_loop_t loop;          // Its `data` is the service.
  uv_async_t jobs_changed; // A job may be able to start or to end.
  uv_async_t news;         // A request that waits may have its answer.
  bool metrics_are_stale;  // The user has been told that the file cannot be written.
  bool stopping;
};

// listener.c. If the first succeeds, the socket's file is the caller's to remove.
bool listener_start(struct service *service, struct error *error);
// Lets the requests that wait look again. If the service is stopping, clients that have yet to ask
// are dropped, and will come back; the others get their replies.
void listener_review(struct service *service);
bool listener_is_busy(const struct service *service);

// requests.c. `line` is what `user` sent. The request lives in `arena`, and must be answered.
struct request *request_begin(struct service *service, struct bytes line, uid_t user,
                              struct arena *arena);
// Returns the reply, which the caller owns, and that ends the request. After NULL, call it again
// when the service has news or the request is due.
json_t *request_answer(struct request *request);
bool request_is_due(const struct request *request);

// runners.c
void runners_create(struct service *service);
// Records the jobs that have ended and starts others, or cancels all if the service is stopping.
void runners_tend(struct service *service);
bool runners_are_busy(const struct service *service);
void runners_cancel(struct service *service, job_id id);
// A running job's last word on how far it has come, or NULL. The caller owns it.
json_t *runners_progress(struct service *service, job_id id);

// metrics.c. Prometheus's text format, or NULL on failure.
const char *metrics_text(struct service *service, struct arena *arena, struct error *error);
// Keeps the settings' file up to date from now on.
void metrics_keep_file(struct service *service);
