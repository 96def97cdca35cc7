// Linked into a copy of bfarm with --wrap=serve_tasks, this makes workers fail on demand:
//
//   CRASH_AT=ADDRESS    crash on any request to rewrite the function at that hexadecimal address
//   KILL_MARKS=FOLDER   die of SIGKILL on a task of kind N, if FOLDER/N is there to be removed
//   STALL_MARK=FILE     on a request to rewrite, create the file, and wait until it is removed
#undef NDEBUG
#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/model/fragment.h"
#include "worker/serve.h"

enum {
  STALL_POLL_MICROSECONDS = 20000,
};

int __real_serve_tasks(task_handler *handler, void *context);
int __wrap_serve_tasks(task_handler *handler, void *context);

struct wrapped {
  task_handler *handler;
  void *context;
};

static void crash_if_asked(struct bytes packed, struct arena *arena) {
  const char *address = getenv("CRASH_AT");
  struct rewrite_request request;
  struct error error;
  if (!address || !record_unpack(&rewrite_request_type, packed, arena, &request, &error))
    return;
  vector_each (task, &request.functions)
    assert(task->region.address != strtoull(address, NULL, 16));
}

static void stall_if_asked(void) {
  const char *mark = getenv("STALL_MARK");
  if (!mark)
    return;
  close(creat(mark, 0666));
  while (!access(mark, F_OK))
    usleep(STALL_POLL_MICROSECONDS);
  unsetenv("STALL_MARK");
}

static bool handle(void *context, enum task_kind kind, struct bytes request, struct arena *arena,
                   struct buffer *reply, struct error *error) {
  const char *marks = getenv("KILL_MARKS");
  if (marks && !unlink(arena_format(arena, "%s/%d", marks, kind)))
    raise(SIGKILL);
  if (kind == TASK_REWRITE) {
    crash_if_asked(request, arena);
    stall_if_asked();
  }
  const struct wrapped *wrapped = context;
  return wrapped->handler(wrapped->context, kind, request, arena, reply, error);
}

int __wrap_serve_tasks(task_handler *handler, void *context) {
  return __real_serve_tasks(handle, &(struct wrapped){handler, context});
}
