#include "coordinator/source/repository/indexer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>
#include <uv.h>

#include "common/base/texts.h"
#include "coordinator/files/folder.h"

// The user's command gets gpg's options as further words, and runs where the manifest's others do.
#define PRELUDE                                                                                    \
  "PACKAGES=$1 PREVIOUS=$2 SIGNED=$3 MANIFEST_FOLDER=$4\n"                                         \
  "refuse() { echo \"the command in \\\"sign\\\" $1\" >&2; exit 1; }\n"                            \
  "sign() {\n"                                                                                     \
  "  signature=$(cd \"$MANIFEST_FOLDER\" && sh -c \"$SIGNED\"' \"$@\"' sign \"$@\") ||\n"          \
  "    refuse \"exited with $?\"\n"                                                                \
  "  [ \"$signature\" ] || refuse 'printed nothing'\n"                                             \
  "  printf '%s\\n' \"$signature\"\n"                                                              \
  "}\n"

enum {
  POLL_MILLISECONDS = 100,
  MILLISECONDS = 1000,
  LARGEST_LOG = 16 << 20,
  QUOTED_BYTES = 400,
};

struct indexer {
  const struct indexing *indexing;
  uv_process_t process;
  uv_timer_t timer;
  uint64_t started_at;
  bool is_late;
  bool has_passed;
};

static void on_end(uv_process_t *process, int64_t status, int signal_number) {
  struct indexer *indexer = process->data;
  indexer->has_passed = !status && !signal_number;
  uv_close((uv_handle_t *)&indexer->timer, NULL);
  uv_close((uv_handle_t *)process, NULL);
}

// A signing command may wait for ever for a pass phrase.
static void on_tick(uv_timer_t *timer) {
  struct indexer *indexer = timer->data;
  uint64_t limit = indexer->indexing->manifest->timeout_seconds;
  indexer->is_late = limit && (uv_now(timer->loop) - indexer->started_at) / MILLISECONDS >= limit;
  if (indexer->is_late || is_cancelled(indexer->indexing->messenger))
    kill(-indexer->process.pid, SIGKILL);
}

static int run_script(struct indexer *indexer, int log, struct arena *arena) {
  const struct indexing *indexing = indexer->indexing;
  const char *arguments[] = {"sh",
                             "-ec",
                             arena_format(arena, "%s%s", PRELUDE, indexing->manager->index_script),
                             "sh",
                             indexing->packages,
                             indexing->previous ? indexing->previous : "",
                             indexing->manifest->sign ? indexing->manifest->sign : "",
                             indexing->manifest->folder,
                             NULL};
  uv_stdio_container_t streams[] = {
      {.flags = UV_IGNORE}, {UV_INHERIT_FD, .data.fd = log}, {UV_INHERIT_FD, .data.fd = log}};
  const uv_process_options_t options = {.exit_cb = on_end,
                                        .file = "/bin/sh",
                                        .args = (char **)arguments,
                                        .cwd = indexing->folder,
                                        .flags = UV_PROCESS_DETACHED,
                                        .stdio_count = COUNT_OF(streams),
                                        .stdio = streams};
  uv_loop_t loop;
  int problem = uv_loop_init(&loop);
  if (problem)
    return problem;
  indexer->process.data = indexer->timer.data = indexer;
  indexer->started_at = uv_now(&loop);
  uv_timer_init(&loop, &indexer->timer);
  uv_timer_start(&indexer->timer, on_tick, POLL_MILLISECONDS, POLL_MILLISECONDS);
  problem = uv_spawn(&loop, &indexer->process, &options);
  if (problem)
    on_end(&indexer->process, 1, 0);
  uv_run(&loop, UV_RUN_DEFAULT);
  uv_loop_close(&loop);
  return problem;
}

// On one line.
static const char *end_of_log(const char *path, struct arena *arena) {
  struct bytes log;
  struct error ignored;
  if (!file_read(arena, path, LARGEST_LOG, &log, &ignored))
    log = text_bytes("");
  char *rest =
      arena_text(arena, (const char *)log.data + log.size - min_u64(log.size, QUOTED_BYTES));
  text_vector lines = {0};
  for (const char *line; (line = strsep(&rest, "\n"));)
    if (*line)
      vector_push(arena, &lines, line);
  return lines.count ? texts_join(arena, &lines, lines.count, "; ")
                     : "the tools left no message, as on a full disk";
}

bool run_indexer(const struct indexing *indexing, struct error *error) {
  int log = open(indexing->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, DEFFILEMODE);
  if (log < 0)
    return fail_errno(error, "cannot write %s", indexing->log);
  struct arena arena = {0};
  struct indexer indexer = {.indexing = indexing};
  int problem = run_script(&indexer, log, &arena);
  close(log);
  if (problem)
    error_set(error, "cannot run /bin/sh: %s", uv_strerror(problem));
  else if (indexer.is_late)
    error_set(error, "the tools ran past \"timeout_seconds\" (%" PRIu64 ")",
              indexing->manifest->timeout_seconds);
  else
    error_set(error, "%s", end_of_log(indexing->log, &arena));
  arena_release(&arena);
  return indexer.has_passed ||
         fail_within(error, "cannot make the indexes for %s", indexing->manager->name);
}
