// Linked into a copy of bfarm with --wrap, this makes workers fail on demand:
//
//   CRASH_AT=ADDRESS    crash on any request to rewrite the function at that hexadecimal address
//   KILL_MARKS=FOLDER   die of SIGKILL on a task of kind N, if FOLDER/N is there to be removed
//   STALL_MARK=FILE     on a request to rewrite, create the file, and wait until it is removed
//   DEBUG_FAULT=HOW     "crash", "exit", "spin" or "overflow" the wire in updating debug data,
//   unless
//                       told to pass over the DWARF; with "crash-always", even then; with
//                       "crash-peeking", in looking into MiniDebugInfo instead
//   SHARD_LIMIT=N       take a worker for hung after N milliseconds
//   READ_ONLY=MARK      be unable to make files, and create that one on trying
#undef NDEBUG
#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/model/debug_task.h"
#include "coordinator/pool/pool.h"
#include "worker/serve.h"

enum {
  STALL_POLL_MICROSECONDS = 20000,
};

int __real_serve_tasks(task_handler *handler, void *context);
int __wrap_serve_tasks(task_handler *handler, void *context);

__typeof__(pool_start_alone) __real_pool_start_alone, __wrap_pool_start_alone;
__typeof__(mkostemp) __real_mkostemp, __wrap_mkostemp;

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

// Returns whether it has made the reply.
static bool fail_on_debug_data(struct bytes packed, struct buffer *reply) {
  const char *fault = getenv("DEBUG_FAULT");
  struct debug_request request;
  struct error error;
  if (!fault || !record_unpack(&debug_request_type, packed, reply->arena, &request, &error) ||
      request.only_peeks != (strstr(fault, "peeking") != NULL) ||
      (request.trouble && !strstr(fault, "always")))
    return false;
  if (strstr(fault, "overflow")) {
    record_pack(&debug_reply_type, &(struct debug_reply){.is_too_large = true}, reply);
    return true;
  }
  if (strstr(fault, "exit"))
    _exit(EXIT_FAILURE);
  assert(!strstr(fault, "crash"));
  for (;;) {
  }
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
  if (kind == TASK_DEBUG && fail_on_debug_data(request, reply))
    return true;
  const struct wrapped *wrapped = context;
  return wrapped->handler(wrapped->context, kind, request, arena, reply, error);
}

int __wrap_serve_tasks(task_handler *handler, void *context) {
  return __real_serve_tasks(handle, &(struct wrapped){handler, context});
}

struct pool_client *__wrap_pool_start_alone(const struct pool_settings *settings,
                                            struct error *error) {
  struct pool_settings changed = *settings;
  const char *limit = getenv("SHARD_LIMIT");
  if (limit)
    changed.shard_limit = (unsigned)strtoul(limit, NULL, 10);
  return __real_pool_start_alone(&changed, error);
}

int __wrap_mkostemp(char *pattern, int flags) {
  const char *mark = getenv("READ_ONLY");
  if (!mark)
    return __real_mkostemp(pattern, flags);
  close(creat(mark, 0666));
  errno = EROFS;
  return -1;
}
