// Answers the coordinator's requests. A few images stay open, since requests for several arrive
// interleaved and finding an image's functions is not free.
#include "worker/worker.h"

#include <malloc.h>
#include <string.h>

#include "worker/counts/fingerprint.h"
#include "worker/debug/source_line.h"
#include "worker/debug/steps.h"
#include "worker/inspect/inspect.h"
#include "worker/passes/passes.h"
#include "worker/serve.h"
#include "worker/survey/survey.h"
#include "worker/verify/verify.h"

enum {
  OPEN_INPUTS = 4,
  MOST_RESIDENT_BYTES = 56 << 20,
  KEPT_MEMORY = 4 << 20,
  KEPT_DEBUG_MEMORY = 32 << 20,
};

struct worker {
  struct input inputs[OPEN_INPUTS];
  uint64_t last_used[OPEN_INPUTS]; // Zero if that input is not open.
  uint64_t clock;
  struct verifier *verifier;
  struct debug_session *debug_session;
};

static struct input *input_for(struct worker *worker, const struct image_name *name,
                               struct error *error) {
  if (!name->path) {
    error_set(error, "a request names no image");
    return NULL;
  }
  size_t oldest = 0;
  for (size_t i = 0; i < OPEN_INPUTS; i++) {
    const struct image_name *open = &worker->inputs[i].name;
    if (worker->last_used[i] && digest_equal(open->digest, name->digest) &&
        !strcmp(open->path, name->path)) {
      worker->last_used[i] = ++worker->clock;
      return &worker->inputs[i];
    }
    if (worker->last_used[i] < worker->last_used[oldest])
      oldest = i;
  }
  if (worker->last_used[oldest])
    input_close(&worker->inputs[oldest]);
  bool opened = input_open(name, &worker->inputs[oldest], error);
  worker->last_used[oldest] = opened ? ++worker->clock : 0;
  return opened ? &worker->inputs[oldest] : NULL;
}

// Every request for an input starts with the image's name.
static struct input *open_request(struct worker *worker, const struct record_type *type,
                                  struct bytes packed, struct buffer *reply, void *request,
                                  struct error *error) {
  if (!record_unpack(type, packed, reply->arena, request, error))
    return NULL;
  return input_for(worker, request, error);
}

static bool answer_survey(struct worker *worker, struct bytes packed, struct buffer *out,
                          struct error *error) {
  struct survey_request request;
  struct survey_reply reply;
  struct input *input = open_request(worker, &survey_request_type, packed, out, &request, error);
  if (!input || !survey_image(input, out->arena, &reply, error))
    return false;
  record_pack(&survey_reply_type, &reply, out);
  return true;
}

static bool answer_scan(struct worker *worker, struct bytes packed, struct buffer *out,
                        struct error *error) {
  struct scan_request request;
  struct scan_reply reply;
  struct input *input = open_request(worker, &scan_request_type, packed, out, &request, error);
  if (!input || !scan_code(input, &request, out->arena, &reply, error))
    return false;
  record_pack(&scan_reply_type, &reply, out);
  return true;
}

static bool answer_rewrite(struct worker *worker, struct bytes packed, struct buffer *out,
                           struct error *error) {
  struct rewrite_request request;
  struct input *input = open_request(worker, &rewrite_request_type, packed, out, &request, error);
  if (!input || !input_find_regions(input, error))
    return false;
  input_set_left_alone(input, &request.left_alone);
  struct rewrite_reply reply = {0};
  vector_each (task, &request.functions) {
    struct arena scratch = {0};
    struct fragment fragment;
    rewrite_function(input, &request.recipe, task, &scratch, &fragment);
    vector_push(out->arena, &reply.fragments, fragment_copy(&fragment, out->arena));
    arena_release(&scratch);
  }
  record_pack(&rewrite_reply_type, &reply, out);
  return true;
}

static bool answer_outline(struct worker *worker, struct bytes packed, struct buffer *out,
                           struct error *error) {
  struct outline_request request;
  struct outline_reply reply = {0};
  struct input *input = open_request(worker, &outline_request_type, packed, out, &request, error);
  if (!input || !input_find_regions(input, error))
    return false;
  outline_functions(input, &request, out->arena, &reply);
  record_pack(&outline_reply_type, &reply, out);
  return true;
}

static bool answer_list(struct worker *worker, struct bytes packed, struct buffer *out,
                        struct error *error) {
  struct list_request request;
  struct list_reply reply;
  struct input *input = open_request(worker, &list_request_type, packed, out, &request, error);
  if (!input || !list_instructions(input, &request, out->arena, &reply, error))
    return false;
  record_pack(&list_reply_type, &reply, out);
  return true;
}

static bool answer_graph(struct worker *worker, struct bytes packed, struct buffer *out,
                         struct error *error) {
  struct graph_request request;
  struct graph_reply reply;
  struct input *input = open_request(worker, &graph_request_type, packed, out, &request, error);
  if (!input || !describe_graph(input, &request, out->arena, &reply, error))
    return false;
  record_pack(&graph_reply_type, &reply, out);
  return true;
}

static bool answer_debug(struct worker *worker, struct bytes packed, struct buffer *out,
                         struct error *error) {
  struct debug_request request;
  struct debug_reply reply;
  struct input *input = open_request(worker, &debug_request_type, packed, out, &request, error);
  if (!input ||
      !debug_step(&worker->debug_session, &input->image, &request, out->arena, &reply, error))
    return false;
  record_pack(&debug_reply_type, &reply, out);
  return true;
}

static bool answer_line(struct bytes packed, struct buffer *out, struct error *error) {
  struct line_request request;
  if (!record_unpack(&line_request_type, packed, out->arena, &request, error))
    return false;
  struct line_reply reply = find_source_line(&request, out->arena);
  record_pack(&line_reply_type, &reply, out);
  return true;
}

static bool answer_task(struct worker *worker, enum task_kind kind, struct bytes request,
                        struct arena *arena, struct buffer *reply, struct error *error) {
  switch (kind) {
  case TASK_SURVEY:
    return answer_survey(worker, request, reply, error);
  case TASK_SCAN:
    return answer_scan(worker, request, reply, error);
  case TASK_REWRITE:
    return answer_rewrite(worker, request, reply, error);
  case TASK_VERIFY:
    return answer_verify(&worker->verifier, request, arena, reply, error);
  case TASK_OUTLINE:
    return answer_outline(worker, request, reply, error);
  case TASK_LIST:
    return answer_list(worker, request, reply, error);
  case TASK_GRAPH:
    return answer_graph(worker, request, reply, error);
  case TASK_DEBUG:
    return answer_debug(worker, request, reply, error);
  case TASK_LINE:
    return answer_line(request, reply, error);
  default:
    return fail(error, "unknown kind of task %u", kind);
  }
}

// The memory of each function, or unit of DWARF, is freed for the next one. It should not go by way
// of the kernel.
static void keep_memory(int size) {
  mallopt(M_MMAP_THRESHOLD, size / 2);
  mallopt(M_TRIM_THRESHOLD, size);
}

// Rewriting glances at callees all over an image, so its pages are kept up to a limit. By the time
// of verifying, which maps the files anew, the coordinator needs the memory most.
static bool answer(void *context, enum task_kind kind, struct bytes request, struct arena *arena,
                   struct buffer *reply, struct error *error) {
  struct worker *worker = context;
  keep_memory(kind == TASK_DEBUG ? KEPT_DEBUG_MEMORY : KEPT_MEMORY);
  if (kind != TASK_DEBUG)
    debug_session_close(&worker->debug_session);
  bool forgets = kind == TASK_VERIFY || files_resident_bytes() > MOST_RESIDENT_BYTES;
  for (size_t i = 0; forgets && i < OPEN_INPUTS; i++)
    if (worker->last_used[i])
      file_forget_pages(&worker->inputs[i].image.file);
  return answer_task(worker, kind, request, arena, reply, error);
}

int worker_main(void) {
  struct worker worker = {0};
  int status = serve_tasks(answer, &worker);
  for (size_t i = 0; i < OPEN_INPUTS; i++)
    if (worker.last_used[i])
      input_close(&worker.inputs[i]);
  verifier_close(&worker.verifier);
  debug_session_close(&worker.debug_session);
  return status;
}
