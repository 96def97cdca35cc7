// The service's answers. A request that waits does so for a few seconds at most and is then made
// again, so a client needs no state in the service, and outlasts its restarts.
#include "coordinator/files/folder.h"
#include "coordinator/manifest/manifest.h"
#include "coordinator/service/errand.h"
#include "coordinator/service/message.h"
#include "coordinator/service/state.h"
#include "coordinator/text/json.h"

enum {
  // The schema promises 5 seconds, and the listener looks only now and then.
  WAIT_MILLISECONDS = 4800,
};

// Fills in the reply, or fails. A step that is to be followed by one names it in `next`.
typedef bool answer_step(struct request *request);

struct request {
  struct service *service;
  struct arena *arena;
  json_t *message;
  uid_t user;
  job_id job; // The one that is asked about.
  uint64_t deadline;
  answer_step *next;
  json_t *reply;
  const char *code; // Which kind of failure `error` is.
  struct error error;

  // For "submit". While the reader runs, these and `arena` and `error` are its alone.
  struct errand reader;
  struct job_order order;
};

#define refuse(request, kind, ...) ((request)->code = (kind), fail(&(request)->error, __VA_ARGS__))

static json_t *describe_jobs(struct request *request, job_id id) {
  json_t *jobs = queue_jobs(request->service->queue, id, &request->error);
  for (size_t i = 0; i < json_array_size(jobs); i++) {
    json_t *job = json_array_get(jobs, i);
    json_t *progress = runners_progress(request->service, member_number(job, "id"));
    if (progress)
      json_object_set_new(job, "progress", progress);
  }
  return jobs;
}

// Puts the job's present state into the reply.
static bool reply_with_job(struct request *request) {
  if (request->job <= 0)
    return refuse(request, "bad-request", "\"job\" must be a positive integer");
  json_t *jobs = describe_jobs(request, request->job);
  if (!jobs)
    return false;
  bool found = !json_object_set(request->reply, "job", json_array_get(jobs, 0));
  json_decref(jobs);
  return found || refuse(request, "no-such-job", "there is no job %lld", request->job);
}

static bool read_manifest(struct request *request, const char *path, struct bytes *text) {
  struct stat status;
  if (!stat(path, &status) && !S_ISREG(status.st_mode))
    return fail(&request->error, "%s: a service takes only a regular file as a manifest", path);
  return file_read(request->arena, path, MANIFEST_SIZE_LIMIT, text, &request->error) ||
         fail_within(&request->error, "%s", path);
}

static const char *valid_utf8(struct arena *arena, const char *text) {
  json_t *string = json_from_text(text);
  const char *copy = arena_text(arena, json_string_value(string));
  json_decref(string);
  return copy;
}

// The manifest is checked and copied now, so that a later edit cannot change an accepted job.
// After a failure the order has no text.
static void complete_order(void *context) {
  struct request *request = context;
  struct job_order *order = &request->order;
  struct arena *arena = request->arena;
  struct bytes text;
  struct manifest manifest;
  if (!read_manifest(request, order->manifest, &text) ||
      !manifest_parse(order->manifest, text, arena, &manifest, &request->error))
    return;
  json_t *document = json_parse_document(text, order->manifest, &request->error);
  struct buffer compact = {.arena = arena};
  buffer_json(&compact, document, JSON_COMPACT);
  buffer_text(&compact, "");
  json_decref(document);
  order->text = (const char *)compact.data;
  order->output = valid_utf8(arena, manifest.output);
  order->report = valid_utf8(arena, manifest.report);
}

static bool add_job(struct request *request) {
  if (!request->order.text) {
    request->code = "bad-manifest";
    return false;
  }
  if (!queue_add(request->service->queue, &request->order, &request->job, &request->error))
    return false;
  uv_async_send(&request->service->jobs_changed);
  return reply_with_job(request);
}

static bool await_reader(struct request *request) {
  if (errand_has_ended(&request->reader))
    return add_job(request);
  request->next = await_reader;
  return true;
}

static bool answer_submit(struct request *request) {
  request->order = (struct job_order){
      .token = member_text(request->message, "token"),
      .manifest = member_text(request->message, "manifest"),
      .retrain = member_is_true(request->message, "retrain"),
      .user = request->user,
  };
  if (!request->order.manifest || *request->order.manifest != '/')
    return refuse(request, "bad-request", "\"manifest\" must be an absolute path");
  // A slow file system must not hold up the other requests, unless there is no thread to be had.
  request->reader = (struct errand){complete_order, request, .wake = &request->service->news};
  if (errand_start(&request->reader, &(struct error){0}))
    return await_reader(request);
  complete_order(request);
  return add_job(request);
}

static bool answer_status(struct request *request) {
  if (json_object_get(request->message, "job"))
    return reply_with_job(request);
  return !json_object_set_new(request->reply, "jobs", describe_jobs(request, 0));
}

bool request_is_due(const struct request *request) {
  return request->service->stopping || uv_now(&request->service->loop) >= request->deadline;
}

static bool may_wait(const struct request *request) {
  return !request_is_due(request) && !job_has_ended(json_object_get(request->reply, "job"));
}

static bool answer_wait(struct request *request) {
  if (!reply_with_job(request))
    return false;
  if (may_wait(request))
    request->next = answer_wait;
  return true;
}

static bool answer_logs(struct request *request) {
  if (!reply_with_job(request))
    return false;
  json_t *lines = queue_lines(request->service->queue, request->job,
                              member_number(request->message, "after"), &request->error);
  if (json_object_set_new(request->reply, "lines", lines))
    return false;
  bool is_patient = member_is_true(request->message, "wait");
  if (is_patient && !json_array_size(lines) && may_wait(request))
    request->next = answer_logs;
  return true;
}

static bool answer_cancel(struct request *request) {
  struct service *service = request->service;
  if (!reply_with_job(request) || !queue_cancel(service->queue, request->job, &request->error))
    return false;
  runners_cancel(service, request->job);
  uv_async_send(&service->jobs_changed);
  return answer_wait(request);
}

static bool answer_metrics(struct request *request) {
  const char *text = metrics_text(request->service, request->arena, &request->error);
  return text && !json_object_set_new(request->reply, "text", json_string(text));
}

static const struct {
  const char *name;
  answer_step *answer;
} commands[] = {
    {"submit", answer_submit}, {"status", answer_status}, {"wait", answer_wait},
    {"logs", answer_logs},     {"cancel", answer_cancel}, {"metrics", answer_metrics},
};

static bool answer_command(struct request *request) {
  if (!request->message) {
    request->code = "bad-request";
    return false;
  }
  if (member_number(request->message, "version") != SERVICE_VERSION)
    return refuse(request, "bad-request", "this service speaks only \"version\": %d",
                  SERVICE_VERSION);
  const char *name = member_text(request->message, "command");
  for (size_t i = 0; name && i < COUNT_OF(commands); i++)
    if (!strcmp(name, commands[i].name))
      return commands[i].answer(request);
  return refuse(request, "bad-request", "\"command\" is missing or unknown");
}

struct request *request_begin(struct service *service, struct bytes line, uid_t user,
                              struct arena *arena) {
  struct request *request = arena_new(arena, struct request);
  *request = (struct request){
      .service = service,
      .arena = arena,
      .user = user,
      .deadline = uv_now(&service->loop) + WAIT_MILLISECONDS,
      .next = answer_command,
      .reply = json_object(),
      .code = "internal",
  };
  request->message = message_parse(line, REQUEST_SIZE_LIMIT, &request->error);
  request->job = member_number(request->message, "job");
  return request;
}

json_t *request_answer(struct request *request) {
  answer_step *step = request->next;
  request->next = NULL;
  if (!step(request)) {
    json_decref(request->reply);
    request->reply = json_pack("{s{ssso}}", "error", "code", request->code, "message",
                               json_from_text(request->error.text));
  }
  if (request->next)
    return NULL;
  json_decref(request->message);
  json_object_set_new(request->reply, "version", json_integer(SERVICE_VERSION));
  return request->reply;
}
