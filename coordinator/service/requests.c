// The service's answers. A request that waits does so for a few seconds at most and is then made
// again, so a client needs no state in the service, and outlasts its restarts.
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

#include "common/base/numbers.h"
#include "coordinator/files/folder.h"
#include "coordinator/manifest/manifest.h"
#include "coordinator/service/channel.h"
#include "coordinator/service/service.h"
#include "coordinator/text/json.h"

enum {
  WAIT_SECONDS = 5,
};

struct exchange {
  struct service *service;
  int connection;
  const json_t *request;
  json_t *reply;
  struct arena arena;
  const char *code; // Which kind of failure `error` is.
  struct error error;
};

static bool refuse(struct exchange *exchange, const char *code) {
  exchange->code = code;
  return false;
}

static json_t *describe_jobs(struct exchange *exchange, job_id id) {
  json_t *jobs = queue_jobs(exchange->service->queue, id, &exchange->error);
  for (size_t i = 0; i < json_array_size(jobs); i++) {
    json_t *job = json_array_get(jobs, i);
    const struct runner *runner = runner_of(exchange->service, member_number(job, "id"));
    if (runner && runner->step[0])
      json_object_set_new(job, "progress",
                          json_pack("{sssIsI}", "step", runner->step, "done",
                                    (json_int_t)runner->done, "total", (json_int_t)runner->total));
  }
  return jobs;
}

// Puts the job's present state into the reply.
static bool reply_with_job(struct exchange *exchange, job_id id) {
  if (id <= 0) {
    error_set(&exchange->error, "\"job\" must be a positive integer");
    return refuse(exchange, "bad-request");
  }
  json_t *jobs = describe_jobs(exchange, id);
  if (!jobs)
    return false;
  bool found = !json_object_set(exchange->reply, "job", json_array_get(jobs, 0));
  json_decref(jobs);
  if (!found)
    error_set(&exchange->error, "there is no job %lld", id);
  return found || refuse(exchange, "no-such-job");
}

static job_id asked_job(const struct exchange *exchange) {
  return member_number(exchange->request, "job");
}

static bool replied_job_has_ended(const struct exchange *exchange) {
  return job_has_ended(json_object_get(exchange->reply, "job"));
}

static bool read_manifest(struct exchange *exchange, const char *path, struct bytes *text) {
  struct stat status;
  if (!stat(path, &status) && !S_ISREG(status.st_mode))
    return fail(&exchange->error, "%s: a service takes only a regular file as a manifest", path);
  return file_read(&exchange->arena, path, MANIFEST_SIZE_LIMIT, text, &exchange->error) ||
         fail_within(&exchange->error, "%s", path);
}

static const char *valid_utf8(struct arena *arena, const char *text) {
  json_t *string = json_from_text(text);
  const char *copy = arena_text(arena, json_string_value(string));
  json_decref(string);
  return copy;
}

// The manifest is checked and copied now, so that a later edit cannot change an accepted job.
static bool prepare_submission(struct exchange *exchange, struct submission *submission) {
  struct arena *arena = &exchange->arena;
  struct bytes text;
  struct manifest manifest;
  if (!read_manifest(exchange, submission->manifest, &text) ||
      !manifest_parse(submission->manifest, text, arena, &manifest, &exchange->error))
    return false;
  json_t *document = json_parse_document(text, submission->manifest, &exchange->error);
  size_t size = json_dumpb(document, NULL, 0, JSON_COMPACT);
  char *compact = arena_array(arena, size + 1, 1);
  json_dumpb(document, compact, size, JSON_COMPACT);
  json_decref(document);
  submission->text = compact;
  submission->output = valid_utf8(arena, manifest.output);
  submission->report = valid_utf8(arena, manifest.report);
  return true;
}

static bool answer_submit(struct exchange *exchange) {
  struct service *service = exchange->service;
  struct ucred peer = {.uid = (uid_t)-1};
  getsockopt(exchange->connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
  struct submission submission = {
      .token = member_text(exchange->request, "token"),
      .manifest = member_text(exchange->request, "manifest"),
      .retrain = json_is_true(json_object_get(exchange->request, "retrain")),
      .user = peer.uid,
  };
  if (!submission.manifest || *submission.manifest != '/') {
    error_set(&exchange->error, "\"manifest\" must be an absolute path");
    return refuse(exchange, "bad-request");
  }
  // A slow file system must not hold up the other requests.
  pthread_mutex_unlock(&service->lock);
  bool prepared = prepare_submission(exchange, &submission);
  pthread_mutex_lock(&service->lock);
  if (!prepared)
    return refuse(exchange, "bad-manifest");
  job_id id = 0;
  if (!queue_add(service->queue, &submission, &id, &exchange->error))
    return false;
  announce_change(service);
  return reply_with_job(exchange, id);
}

static bool answer_status(struct exchange *exchange) {
  if (json_object_get(exchange->request, "job"))
    return reply_with_job(exchange, asked_job(exchange));
  return !json_object_set_new(exchange->reply, "jobs", describe_jobs(exchange, 0));
}

static bool await_news(struct service *service, pthread_cond_t *news,
                       const struct timespec *deadline) {
  return !service->stopping && !pthread_cond_timedwait(news, &service->lock, deadline);
}

static bool answer_wait(struct exchange *exchange) {
  struct service *service = exchange->service;
  struct timespec deadline = deadline_after(WAIT_SECONDS);
  do {
    if (!reply_with_job(exchange, asked_job(exchange)))
      return false;
  } while (!replied_job_has_ended(exchange) &&
           await_news(service, &service->jobs_changed, &deadline));
  return true;
}

static bool answer_logs(struct exchange *exchange) {
  struct service *service = exchange->service;
  bool patient = json_is_true(json_object_get(exchange->request, "wait"));
  struct timespec deadline = deadline_after(WAIT_SECONDS);
  json_t *lines = NULL;
  do {
    if (!reply_with_job(exchange, asked_job(exchange)))
      return false;
    lines = queue_lines(service->queue, asked_job(exchange),
                        member_number(exchange->request, "after"), &exchange->error);
    if (json_object_set_new(exchange->reply, "lines", lines))
      return false;
  } while (patient && !json_array_size(lines) && !replied_job_has_ended(exchange) &&
           await_news(service, &service->log_grew, &deadline));
  return true;
}

static bool answer_cancel(struct exchange *exchange) {
  struct service *service = exchange->service;
  job_id id = asked_job(exchange);
  if (!reply_with_job(exchange, id) || !queue_cancel(service->queue, id, &exchange->error))
    return false;
  struct runner *runner = runner_of(service, id);
  if (runner)
    runner_cancel(runner);
  announce_change(service);
  return answer_wait(exchange);
}

static bool answer_metrics(struct exchange *exchange) {
  const char *text = metrics_text(exchange->service, &exchange->arena, &exchange->error);
  return text && !json_object_set_new(exchange->reply, "text", json_string(text));
}

// Each is called with the lock held.
static const struct {
  const char *name;
  bool (*answer)(struct exchange *exchange);
} commands[] = {
    {"submit", answer_submit}, {"status", answer_status}, {"wait", answer_wait},
    {"logs", answer_logs},     {"cancel", answer_cancel}, {"metrics", answer_metrics},
};

static bool answer(struct exchange *exchange) {
  if (member_number(exchange->request, "version") != SERVICE_VERSION) {
    error_set(&exchange->error, "this service speaks only \"version\": %d", SERVICE_VERSION);
    return refuse(exchange, "bad-request");
  }
  const char *name = member_text(exchange->request, "command");
  for (size_t i = 0; name && i < COUNT_OF(commands); i++) {
    if (strcmp(name, commands[i].name) != 0)
      continue;
    pthread_mutex_lock(&exchange->service->lock);
    bool answered = commands[i].answer(exchange);
    pthread_mutex_unlock(&exchange->service->lock);
    return answered;
  }
  error_set(&exchange->error, "\"command\" is missing or unknown");
  return refuse(exchange, "bad-request");
}

void answer_connection(struct service *service, int connection, _Atomic uint64_t *awaited_since) {
  struct exchange exchange = {
      .service = service, .connection = connection, .reply = json_object(), .code = "internal"};
  json_t *request = channel_receive(connection, REQUEST_SIZE_LIMIT, &exchange.error);
  *awaited_since = 0;
  exchange.request = request;
  if (!(request ? answer(&exchange) : refuse(&exchange, "bad-request"))) {
    json_object_clear(exchange.reply);
    json_object_set_new(
        exchange.reply, "error",
        json_pack("{ssso}", "code", exchange.code, "message", json_from_text(exchange.error.text)));
  }
  json_object_set_new(exchange.reply, "version", json_integer(SERVICE_VERSION));
  *awaited_since = uv_hrtime();
  // A client that has gone needs no reply.
  channel_send(connection, exchange.reply, &exchange.error);
  json_decref(request);
  json_decref(exchange.reply);
  arena_release(&exchange.arena);
}
