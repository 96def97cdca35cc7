// What the threads of `bfarm serve` share. A few runners each take one job at a time from the
// queue and run it as a batch on the common pool, and each connection has a thread for its request.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "coordinator/pool/pool.h"
#include "coordinator/service/queue.h"

struct runner {
  struct service *service;
  pthread_t thread;
  job_id job; // 0 between jobs.
  struct pool_client *workers;
  atomic_bool cancelled;
  char step[32]; // The batch's last word on its progress.
  size_t done;
  size_t total;
};

struct service {
  struct pool *pool;
  unsigned worker_count;
  uint64_t job_memory;
  json_int_t start_time;

  pthread_mutex_t lock;        // For all below, and the runners' members.
  pthread_cond_t jobs_changed; // Both use CLOCK_MONOTONIC.
  pthread_cond_t log_grew;     // Is signalled for changes of jobs too.
  struct queue *queue;
  struct runner *runners;
  size_t runner_count;
  bool stopping;
};

// runner.c. All but the first are called with the lock held.
void *runner_main(void *context);
void runner_cancel(struct runner *runner);
// NULL unless the job is running.
struct runner *runner_of(const struct service *service, job_id job);
void announce_change(struct service *service);
struct timespec deadline_after(int seconds);

// requests.c. Reads the connection's request and replies to it. `awaited_since` is zero while the
// reply is worked out, and then gets the uv_hrtime() from which it is the client's turn again.
void answer_connection(struct service *service, int connection, _Atomic uint64_t *awaited_since);

// metrics.c. With the lock held. Prometheus's text format, or NULL on failure.
const char *metrics_text(struct service *service, struct arena *arena, struct error *error);
