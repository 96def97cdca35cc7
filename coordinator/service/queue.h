// The service's jobs and their logs, in SQLite. schemas/queue.md describes the file.
// A job is a JSON object as the socket shows it. Callers own what is returned, and may be on any
// thread.
#pragma once

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"

typedef json_int_t job_id;

struct queue;

// `keep` is how many ended jobs are remembered.
struct queue *queue_open(const char *path, json_int_t keep, struct arena *arena,
                         struct error *error);
void queue_close(struct queue *queue);

// Queues the jobs that were running when the service ended. If it `crashed`, they are under
// suspicion: each then runs alone, and fails once it has been through three crashes.
bool queue_recover(struct queue *queue, bool crashed, struct error *error);

struct job_order {
  const char *token; // Makes a repeated submission find the first one's job. May be NULL.
  const char *manifest;
  const char *text;
  const char *output;
  const char *report;
  json_int_t user;
  bool retrain;
};

// The job is on disk before this returns.
bool queue_add(struct queue *queue, const struct job_order *order, job_id *id, struct error *error);

// Marks the next job that may run as running. Gives its id, manifest, text and retrain, or
// NULL for none.
bool queue_claim(struct queue *queue, json_t **job, struct error *error);
// Ends a running job. It counts as cancelled if that was asked for and it did not succeed.
bool queue_finish(struct queue *queue, job_id id, int exit_status, struct error *error);
// Ends a queued job, or marks a running one.
bool queue_cancel(struct queue *queue, job_id id, struct error *error);

// Arrays, or NULL on failure. An `id` of 0 asks for all jobs.
json_t *queue_jobs(struct queue *queue, job_id id, struct error *error);
json_t *queue_lines(struct queue *queue, job_id id, json_int_t after, struct error *error);
// For each state that has jobs: state, count, oldest.
json_t *queue_states(struct queue *queue, struct error *error);
// For each manifest that has ever succeeded: manifest, finished.
json_t *queue_successes(struct queue *queue, struct error *error);

// `text` is UTF-8.
bool queue_log(struct queue *queue, job_id id, const char *severity, const char *text,
               struct error *error);
