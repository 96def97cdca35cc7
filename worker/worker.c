// Answers the coordinator's requests. A few images stay open, since requests for several arrive
// interleaved and finding an image's functions is not free.
#include "worker/worker.h"

#include <malloc.h>
#include <string.h>

#include "worker/counts/fingerprint.h"
#include "worker/debug/source_line.h"
#include "worker/debug/task.h"
#include "worker/inspect/inspect.h"
#include "worker/passes/passes.h"
#include "worker/serve.h"
#include "worker/survey/survey.h"
#include "worker/verify/verify.h"

enum {
  OPEN_INPUTS = 4,
  MOST_RESIDENT_BYTES = 56 << 20,
  KEPT_MEMORY = 4 << 20,
};

struct worker {
  struct input inputs[OPEN_INPUTS];
  uint64_t last_used[OPEN_INPUTS]; // Zero if that input is not open.
  uint64_t clock;
  struct verifier *verifier;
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

// Each fragment is packed at once, so that its function's memory serves the next.
static bool rewrite_functions(struct input *input, const struct rewrite_request *request,
                              struct buffer *out, struct error *error) {
  if (!input_find_regions(input, error))
    return false;
  input_set_left_alone(input, &request->left_alone);
  record_start_list(request->functions.count, out);
  vector_each (task, &request->functions) {
    struct arena scratch = {0};
    struct fragment fragment;
    rewrite_function(input, &request->recipe, task, &scratch, &fragment);
    record_pack(&fragment_type, &fragment, out);
    arena_release(&scratch);
  }
  return true;
}

static const struct task_info {
  const struct record_type *request;
  const struct record_type *reply; // NULL if the task packs its own.
  bool opens_input;                // The request then starts with the image's name.
} task_infos[] = {
    [TASK_SURVEY] = {&survey_request_type, &survey_reply_type, true},
    [TASK_SCAN] = {&scan_request_type, &scan_reply_type, true},
    [TASK_REWRITE] = {&rewrite_request_type, NULL, true},
    [TASK_VERIFY] = {&verify_request_type, &verify_reply_type, false},
    [TASK_OUTLINE] = {&outline_request_type, &outline_reply_type, true},
    [TASK_LIST] = {&list_request_type, &list_reply_type, true},
    [TASK_GRAPH] = {&graph_request_type, &graph_reply_type, true},
    [TASK_DEBUG] = {&debug_request_type, &debug_reply_type, true},
    [TASK_LINE] = {&line_request_type, &line_reply_type, false},
};

// `request` and `reply` are as the task's row says. The reply starts zeroed.
static bool perform(struct worker *worker, enum task_kind kind, struct input *input,
                    const void *request, void *reply, struct buffer *out, struct error *error) {
  switch (kind) {
  case TASK_SURVEY:
    return survey_image(input, out->arena, reply, error);
  case TASK_SCAN:
    return scan_code(input, request, out->arena, reply, error);
  case TASK_REWRITE:
    return rewrite_functions(input, request, out, error);
  case TASK_VERIFY:
    return verify_functions(&worker->verifier, request, out->arena, reply, error);
  case TASK_OUTLINE:
    return outline_functions(input, request, out->arena, reply, error);
  case TASK_LIST:
    return list_instructions(input, request, out->arena, reply, error);
  case TASK_GRAPH:
    return describe_graph(input, request, out->arena, reply, error);
  case TASK_DEBUG:
    return debug_answer(&input->image, request, out->arena, reply, error);
  case TASK_LINE:
    *(struct line_reply *)reply = find_source_line(request, out->arena);
  }
  return true;
}

static bool answer_task(struct worker *worker, enum task_kind kind, struct bytes packed,
                        struct arena *arena, struct buffer *out, struct error *error) {
  if (kind >= COUNT_OF(task_infos) || !task_infos[kind].request)
    return fail(error, "unknown kind of task %u", kind);
  const struct task_info *task = &task_infos[kind];
  void *request = arena_array(arena, 1, task->request->size);
  void *reply = arena_array(arena, 1, task->reply ? task->reply->size : 0);
  if (!record_unpack(task->request, packed, arena, request, error))
    return false;
  struct input *input = task->opens_input ? input_for(worker, request, error) : NULL;
  if ((task->opens_input && !input) || !perform(worker, kind, input, request, reply, out, error))
    return false;
  if (task->reply)
    record_pack(task->reply, reply, out);
  return true;
}

// Rewriting glances at callees all over an image, so its pages are kept up to a limit. By the time
// of verifying, which maps the files anew, the coordinator needs the memory most.
static bool answer(void *context, enum task_kind kind, struct bytes request, struct arena *arena,
                   struct buffer *reply, struct error *error) {
  struct worker *worker = context;
  bool forgets = kind == TASK_VERIFY || files_resident_bytes() > MOST_RESIDENT_BYTES;
  for (size_t i = 0; forgets && i < OPEN_INPUTS; i++)
    if (worker->last_used[i])
      file_forget_pages(&worker->inputs[i].image.file);
  return answer_task(worker, kind, request, arena, reply, error);
}

int worker_main(void) {
  // Each function's memory is freed for the next one. It should not go by way of the kernel.
  mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY / 2);
  mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
  struct worker worker = {0};
  int status = serve_tasks(answer, &worker);
  for (size_t i = 0; i < OPEN_INPUTS; i++)
    if (worker.last_used[i])
      input_close(&worker.inputs[i]);
  verifier_close(&worker.verifier);
  return status;
}
