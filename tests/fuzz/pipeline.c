// An image's whole pipeline in one process. The linker puts these two functions in place of the
// pool and of a worker's loop, so that requests go straight to the worker's own handler.
#include "tests/fuzz/targets.h"

#include "worker/serve.h"
#include "worker/worker.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
bool __wrap_pool_run(struct pool_client *client, const struct work *work, uint64_t *retries,
                     struct error *error);
int __wrap_serve_tasks(task_handler *handler, void *context);

struct pool_client {
  task_handler *handler;
  void *context;
};

// worker_main() takes no arguments to pass on.
static struct {
  const struct image_job *job;
  struct arena *arena;
  struct image_result *result;
} current;

// NOLINTNEXTLINE(readability-non-const-parameter): as in pool_run().
bool __wrap_pool_run(struct pool_client *client, const struct work *work, uint64_t *retries,
                     struct error *error) {
  (void)retries;
  size_t step = work->weigh ? work->count : 1;
  bool accepted = true;
  for (size_t first = 0; accepted && first < work->count; first += step) {
    struct arena arena = {0};
    struct buffer request = {.arena = &arena};
    struct buffer reply = {.arena = &arena};
    work->request(work->context, first, step, &request);
    accepted = client->handler(client->context, work->kind, buffer_bytes(&request), &arena, &reply,
                               error) &&
               work->accept(work->context, first, step, buffer_bytes(&reply), error);
    arena_release(&arena);
  }
  return accepted;
}

int __wrap_serve_tasks(task_handler *handler, void *context) {
  rewrite_image(&(struct pool_client){handler, context}, current.job, current.arena,
                current.result);
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void rewrite_in_process(const struct image_job *job, struct arena *arena,
                        struct image_result *result) {
  current.job = job;
  current.arena = arena;
  current.result = result;
  worker_main();
}
