// Runs queued jobs, each as a batch on a thread of its own. A batch publishes by rename and resumes
// from its cache, so a job that was interrupted at any point is simply run again.
#include "coordinator/batch/batch.h"
#include "coordinator/service/errand.h"
#include "coordinator/service/message.h"
#include "coordinator/service/state.h"
#include "coordinator/text/json.h"

enum {
  RETRY_MILLISECONDS = 5000,
};

struct runner {
  struct service *service;
  job_id id; // 0 between jobs.
  json_t *job;
  struct pool_client *workers;
  struct errand batch;
  enum batch_status status;
  atomic_bool cancelled;

  pthread_mutex_t progress_lock;
  char step[32];
  size_t done;
  size_t total;
};

struct runners {
  struct runner *items;
  size_t count;
  uv_timer_t retry; // Active for a while after a failure: a full disk may be emptied.
};

// The batch waits until the line is in the queue, so lines never pile up in memory.
static void log_line(void *context, enum severity severity, const char *text) {
  struct runner *runner = context;
  struct service *service = runner->service;
  struct arena arena = {0};
  struct error error;
  const char *printable = printable_text(&arena, text);
  if (!queue_log(service->queue, runner->id, severity_name(severity), printable, &error))
    service->settings->complain("job %lld: %s; it said: %s", runner->id, error.text, printable);
  uv_async_send(&service->news);
  arena_release(&arena);
}

static void note_progress(void *context, const struct progress *progress) {
  struct runner *runner = context;
  pthread_mutex_lock(&runner->progress_lock);
  snprintf(runner->step, sizeof runner->step, "%s", progress->step);
  runner->done = progress->done;
  runner->total = progress->total;
  pthread_mutex_unlock(&runner->progress_lock);
}

static void run_batch(void *context) {
  struct runner *runner = context;
  const struct service_settings *settings = runner->service->settings;
  struct arena arena = {0};
  struct manifest manifest;
  struct error error;
  if (manifest_parse(member_text(runner->job, "manifest"),
                     text_bytes(member_text(runner->job, "text")), &arena, &manifest, &error)) {
    runner->status = batch_run(&(struct batch_request){
        .manifest = &manifest,
        .workers = runner->workers,
        .observer = {runner, log_line, note_progress},
        .jobs = settings->pool.workers,
        .memory_budget = settings->job_memory,
        .retrain = member_number(runner->job, "retrain"),
        .cancelled = &runner->cancelled,
    });
  } else {
    log_line(runner, SEVERITY_ERROR, error.text);
    runner->status = BATCH_REJECTED;
  }
  arena_release(&arena);
}

// Leaves the runner idle if no job may run.
static bool claim_job(struct service *service, struct runner *runner, struct error *error) {
  json_t *job = NULL;
  if (!queue_claim(service->queue, &job, error))
    return false;
  if (!job)
    return true;
  *runner = (struct runner){
      .service = service,
      .id = member_number(job, "id"),
      .job = job,
      .workers = pool_join(service->pool),
      .batch = {run_batch, runner, .wake = &service->jobs_changed},
      .status = BATCH_CANCELLED, // If it never gets a thread.
      .progress_lock = PTHREAD_MUTEX_INITIALIZER,
  };
  service->settings->note("job %lld started", runner->id);
  return true;
}

static bool record_end(struct runner *runner, struct error *error) {
  int exit_status = runner->status == BATCH_CANCELLED ? BATCH_FAILED : (int)runner->status;
  if (!queue_finish(runner->service->queue, runner->id, exit_status, error))
    return false;
  runner->service->settings->note("job %lld ended with status %d", runner->id, exit_status);
  return true;
}

static void release_job(struct runner *runner) {
  pool_leave(runner->workers);
  json_decref(runner->job);
  runner->id = 0;
}

// After a failure, a later call goes on from the same point.
static bool end_and_start_jobs(struct service *service, struct error *error) {
  vector_each (runner, service->runners) {
    if (!runner->id || !errand_has_ended(&runner->batch))
      continue;
    if (!record_end(runner, error))
      return false;
    release_job(runner);
  }
  vector_each (runner, service->runners) {
    if (!runner->id && !claim_job(service, runner, error))
      return false;
    if (runner->id && !runner->batch.has_thread && !errand_start(&runner->batch, error))
      return false;
  }
  return true;
}

static void cancel(struct runner *runner) {
  runner->cancelled = true;
  pool_cancel(runner->workers);
}

// A job that the service's own end cuts short stays marked as running, for the next start to find.
static void wind_down(struct runner *runner) {
  cancel(runner);
  if (runner->batch.has_thread && !errand_has_ended(&runner->batch))
    return;
  struct error error;
  if (runner->status == BATCH_DONE && !record_end(runner, &error))
    runner->service->settings->complain("%s", error.text);
  release_job(runner);
}

static void on_retry(uv_timer_t *retry) {
  struct service *service = retry->loop->data;
  uv_async_send(&service->jobs_changed);
}

void runners_tend(struct service *service) {
  uv_timer_t *retry = &service->runners->retry;
  struct error error;
  if (service->stopping) {
    vector_each (runner, service->runners)
      if (runner->id)
        wind_down(runner);
  } else if (!uv_is_active((uv_handle_t *)retry) && !end_and_start_jobs(service, &error)) {
    service->settings->complain("%s", error.text);
    // The failure may have taken long.
    uv_update_time(&service->loop);
    uv_timer_start(retry, on_retry, RETRY_MILLISECONDS, 0);
  }
  uv_async_send(&service->news);
}

void runners_create(struct service *service) {
  struct runners *runners = service->runners = arena_new(&service->arena, struct runners);
  runners->count = service->settings->concurrency;
  runners->items = arena_new_array(&service->arena, struct runner, runners->count);
  uv_timer_init(&service->loop, &runners->retry);
}

bool runners_are_busy(const struct service *service) {
  vector_each (runner, service->runners)
    if (runner->id)
      return true;
  return false;
}

void runners_cancel(struct service *service, job_id id) {
  vector_each (runner, service->runners)
    if (runner->id == id)
      cancel(runner);
}

json_t *runners_progress(struct service *service, job_id id) {
  json_t *progress = NULL;
  vector_each (runner, service->runners) {
    if (runner->id != id)
      continue;
    pthread_mutex_lock(&runner->progress_lock);
    if (runner->step[0])
      progress = json_pack("{sssIsI}", "step", runner->step, "done", (json_int_t)runner->done,
                           "total", (json_int_t)runner->total);
    pthread_mutex_unlock(&runner->progress_lock);
  }
  return progress;
}
