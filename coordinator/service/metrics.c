// The service's state in Prometheus's text format. docs/service.md lists the metrics.
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "common/base/numbers.h"
#include "coordinator/service/state.h"
#include "coordinator/store/ownership/mark.h"
#include "coordinator/text/json.h"

enum {
  FILE_MILLISECONDS = 5000,
};

#define append(page, ...) buffer_print((page), arena_format((page)->arena, __VA_ARGS__))

// By Prometheus's convention, counters are the metrics whose names end in "_total".
static void declare(struct buffer *page, const char *name, const char *help) {
  const char *type = strstr(name, "_total") ? "counter" : "gauge";
  append(page, "# HELP bfarm_%s %s\n# TYPE bfarm_%s %s\n", name, help, name, type);
}

static void append_metric(struct buffer *page, const char *name, const char *help, uint64_t value) {
  declare(page, name, help);
  append(page, "bfarm_%s %" PRIu64 "\n", name, value);
}

// The format has an escape for a newline, but for no other control character.
static void append_label_value(struct buffer *page, const char *text) {
  char *rest = arena_text(page->arena, text);
  for (const char *line; (line = strsep(&rest, "\n"));) {
    for (const char *next = printable_text(page->arena, line); *next; next++) {
      if (strchr("\\\"", *next))
        buffer_print(page, "\\");
      buffer_append(page, next, 1);
    }
    buffer_print(page, rest ? "\\n" : "");
  }
}

static const json_t *row_of_state(const json_t *rows, const char *state) {
  for (size_t i = 0; i < json_array_size(rows); i++)
    if (!strcmp(member_text(json_array_get(rows, i), "state"), state))
      return json_array_get(rows, i);
  return NULL;
}

static void append_states(struct buffer *page, const json_t *rows) {
  static const char *const states[] = {"queued", "running", "succeeded", "failed", "cancelled"};
  declare(page, "jobs", "Jobs that the queue remembers, by state.");
  for (size_t i = 0; i < COUNT_OF(states); i++)
    append(page, "bfarm_jobs{state=\"%s\"} %lld\n", states[i],
           member_number(row_of_state(rows, states[i]), "count"));
  json_int_t oldest = member_number(row_of_state(rows, "queued"), "oldest");
  json_int_t now = time(NULL);
  append_metric(page, "oldest_queued_job_age_seconds", "Since it was submitted; 0 without one.",
                oldest && oldest < now ? (uint64_t)(now - oldest) : 0);
}

static void append_successes(struct buffer *page, const json_t *rows) {
  declare(page, "last_success_timestamp_seconds", "When a job of this manifest last succeeded.");
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    buffer_print(page, "bfarm_last_success_timestamp_seconds{manifest=\"");
    append_label_value(page, member_text(row, "manifest"));
    append(page, "\"} %lld\n", member_number(row, "finished"));
  }
}

static void append_pool(struct buffer *page, struct pool_statistics pool) {
  append_metric(page, "workers", "Worker processes that are ready.", pool.workers);
  append_metric(page, "waiting_shards", "Shards that wait for a worker.", pool.waiting_shards);
  append_metric(page, "workers_started_total", "Worker processes started.", pool.started_workers);
  append_metric(page, "workers_lost_total", "Workers that died, hung or did not start.",
                pool.lost_workers);
  append_metric(page, "worker_faults_total", "Workers that crashed on a shard.", pool.faults);
  append_metric(page, "shards_total", "Shards that workers answered.", pool.answered_shards);
  append_metric(page, "sent_bytes_total", "Bytes sent to workers.", pool.sent_bytes);
  append_metric(page, "received_bytes_total", "Bytes received from workers.", pool.received_bytes);
}

const char *metrics_text(struct service *service, struct arena *arena, struct error *error) {
  json_t *states = queue_states(service->queue, error);
  json_t *successes = states ? queue_successes(service->queue, error) : NULL;
  struct buffer page = {.arena = arena};
  if (successes) {
    append_metric(&page, "start_time_seconds", "When the service started.",
                  (uint64_t)service->start_time);
    append_states(&page, states);
    append_successes(&page, successes);
    append_pool(&page, pool_statistics(service->pool));
    buffer_text(&page, "");
  }
  json_decref(states);
  json_decref(successes);
  return (const char *)page.data;
}

static void write_file(uv_timer_t *timer) {
  static const struct mark mark = {"a file of metrics", .start = "# HELP bfarm_"};
  struct service *service = timer->loop->data;
  const char *path = service->settings->metrics_file;
  struct arena arena = {0};
  struct error error;
  const char *text = metrics_text(service, &arena, &error);
  bool written = text && mark_replace(&mark, path, text_bytes(text), &error);
  if (!written && !service->metrics_are_stale)
    service->settings->complain("the metrics file is not up to date: %s", error.text);
  service->metrics_are_stale = !written;
  arena_release(&arena);
}

void metrics_keep_file(struct service *service) {
  uv_timer_t *timer = arena_new(&service->arena, uv_timer_t);
  uv_timer_init(&service->loop, timer);
  uv_timer_start(timer, write_file, 0, FILE_MILLISECONDS);
}
