// Runs queued jobs. A batch publishes by rename and resumes from its cache, so a job that was
// interrupted at any point is simply run again.
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "coordinator/batch/batch.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/service/channel.h"
#include "coordinator/service/service.h"
#include "coordinator/text/json.h"

enum {
  QUEUE_RETRY_SECONDS = 5,
};

struct timespec deadline_after(int seconds) {
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += seconds;
  return deadline;
}

void announce_change(struct service *service) {
  pthread_cond_broadcast(&service->jobs_changed);
  pthread_cond_broadcast(&service->log_grew);
}

struct runner *runner_of(const struct service *service, job_id job) {
  for (size_t i = 0; i < service->runner_count; i++)
    if (service->runners[i].job == job)
      return &service->runners[i];
  return NULL;
}

void runner_cancel(struct runner *runner) {
  if (!runner->job)
    return;
  runner->cancelled = true;
  pool_cancel(runner->workers);
}

static void log_line(void *context, enum severity severity, const char *text) {
  struct runner *runner = context;
  struct service *service = runner->service;
  struct arena arena = {0};
  struct error error;
  const char *printable = printable_text(&arena, text);
  pthread_mutex_lock(&service->lock);
  if (!queue_log(service->queue, runner->job, severity_name(severity), printable, &error))
    terminal_error("job %lld: %s; it said: %s", runner->job, error.text, printable);
  pthread_cond_broadcast(&service->log_grew);
  pthread_mutex_unlock(&service->lock);
  arena_release(&arena);
}

static void note_progress(void *context, const struct progress *progress) {
  struct runner *runner = context;
  pthread_mutex_lock(&runner->service->lock);
  snprintf(runner->step, sizeof runner->step, "%s", progress->step);
  runner->done = progress->done;
  runner->total = progress->total;
  pthread_mutex_unlock(&runner->service->lock);
}

// Without the lock.
static enum batch_status run_batch(struct runner *runner, const json_t *job) {
  const char *text = member_text(job, "text");
  struct arena arena = {0};
  struct manifest manifest;
  struct error error;
  enum batch_status status = BATCH_REJECTED;
  if (manifest_parse(member_text(job, "manifest"),
                     (struct bytes){(const uint8_t *)text, strlen(text)}, &arena, &manifest,
                     &error)) {
    status = batch_run(&(struct batch_request){
        .manifest = &manifest,
        .workers = runner->workers,
        .observer = {runner, log_line, note_progress},
        .jobs = runner->service->worker_count,
        .memory_budget = runner->service->job_memory,
        .retrain = member_number(job, "retrain"),
        .cancelled = &runner->cancelled,
    });
  } else {
    log_line(runner, SEVERITY_ERROR, error.text);
  }
  arena_release(&arena);
  return status;
}

// A full disk may be emptied, so the queue is tried again later.
static void pause_after(struct service *service, const struct error *error) {
  terminal_error("%s", error->text);
  struct timespec deadline = deadline_after(QUEUE_RETRY_SECONDS);
  while (!service->stopping &&
         !pthread_cond_timedwait(&service->jobs_changed, &service->lock, &deadline)) {
  }
}

// A job that the service's own end cut short stays marked as running, for the next start to find.
static void record_end(struct runner *runner, enum batch_status status) {
  struct service *service = runner->service;
  if (status != BATCH_DONE && service->stopping)
    return;
  int exit_status = status == BATCH_CANCELLED ? BATCH_FAILED : (int)status;
  struct error error;
  while (!queue_finish(service->queue, runner->job, exit_status, &error) && !service->stopping)
    pause_after(service, &error);
  fprintf(stderr, "job %lld ended with status %d\n", runner->job, exit_status);
}

static void run_job(struct runner *runner, const json_t *job) {
  struct service *service = runner->service;
  runner->job = member_number(job, "id");
  runner->workers = pool_join(service->pool);
  runner->cancelled = false;
  runner->step[0] = '\0';
  fprintf(stderr, "job %lld started\n", runner->job);

  pthread_mutex_unlock(&service->lock);
  enum batch_status status = run_batch(runner, job);
  pthread_mutex_lock(&service->lock);

  record_end(runner, status);
  pool_leave(runner->workers);
  runner->job = 0;
  announce_change(service);
}

void *runner_main(void *context) {
  struct runner *runner = context;
  struct service *service = runner->service;
  pthread_mutex_lock(&service->lock);
  while (!service->stopping) {
    json_t *job = NULL;
    struct error error;
    if (!queue_claim(service->queue, &job, &error))
      pause_after(service, &error);
    else if (job)
      run_job(runner, job);
    else
      pthread_cond_wait(&service->jobs_changed, &service->lock);
    json_decref(job);
  }
  pthread_mutex_unlock(&service->lock);
  return NULL;
}
