#include "coordinator/trial/trial.h"

#include <inttypes.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/deed.h"

enum {
  EVENT_BUFFER_SIZE = 16 << 10,
};

bool trial_open(struct trial *trial, struct lineup *lineup, const char *name, text_vector commands,
                struct error *error) {
  *trial = (struct trial){.lineup = lineup, .name = name, .commands = commands};
  return logs_open(&trial->logs, lineup, name, &trial->arena, error) &&
         view_open(&trial->view, lineup, &trial->arena, error);
}

void trial_close(struct trial *trial) {
  view_close(&trial->view);
  logs_close(&trial->logs);
  arena_release(&trial->arena);
}

// The kernel reports the opening of a file to watchers of its real folder, whichever mount it
// was reached by. Events that are lost only make an image count as not opened.
struct watch {
  struct trial *trial;
  struct arena *arena;
  const char *label;
  int descriptor;
  text_vector opened;
  size_t distinct; // How many of them are sorted and free of repeats.
};

static void drain_events(struct watch *watch) {
  alignas(struct inotify_event) char events[EVENT_BUFFER_SIZE];
  for (ssize_t size; (size = read(watch->descriptor, events, sizeof events)) > 0;) {
    for (const char *next = events; next < events + size;) {
      const struct inotify_event *event = (const struct inotify_event *)next;
      text_vector known = {watch->opened.items, watch->distinct, 0};
      if (event->len && !texts_contain(&known, event->name))
        vector_push(watch->arena, &watch->opened, arena_text(watch->arena, event->name));
      next += sizeof *event + event->len;
    }
    texts_sort(&watch->opened);
    watch->distinct = watch->opened.count;
  }
}

static bool on_poll(void *context, size_t index) {
  struct watch *watch = context;
  struct trial *trial = watch->trial;
  drain_events(watch);
  say_progress(
      trial->lineup->workshop->messenger,
      &(struct progress){watch->label, index, trial->commands.count, trial->commands.items[index]});
  return !is_cancelled(trial->lineup->workshop->messenger);
}

static void on_use(void *context, const struct path_use *use) {
  struct trial *trial = ((struct watch *)context)->trial;
  struct used_path used;
  if (view_trace_back(&trial->view, use, &used))
    reads_add(&trial->reads, trial->lineup, used, &trial->arena);
}

const char *trial_describe_failure(struct trial *trial, const struct sandbox_result *result) {
  struct arena *arena = &trial->arena;
  const char *how = NULL;
  if (result->timed_out)
    how = arena_format(arena, "ran past \"timeout_seconds\" (%" PRIu64 ")",
                       trial->lineup->manifest->timeout_seconds);
  else if (WIFSIGNALED(result->wait_status))
    how = arena_format(arena, "died of signal %d", WTERMSIG(result->wait_status));
  else
    how = arena_format(arena, "exited with %d", WEXITSTATUS(result->wait_status));
  return arena_format(arena, "%s command %zu (%.200s) %s", trial->name,
                      trial->logs.first_command + result->passed + 1,
                      trial->commands.items[result->passed], how);
}

static struct sandbox sandbox_for(const struct trial *trial, const candidate_list *shown,
                                  struct arena *arena) {
  stand_in_vector stand_ins = {0};
  vector_each (candidate, shown)
    vector_push(arena, &stand_ins, {*candidate, (*candidate)->variant->file});
  return view_sandbox(&trial->view, &stand_ins, arena);
}

static bool run_with_logs(struct trial *trial, struct sandbox *sandbox, struct round *round,
                          struct arena *arena, struct error *error) {
  const char *state = trial->logs.state;
  size_t begun = 0;
  for (; begun < round->command_count; begun++) {
    const char *name = log_name(&trial->logs, begun, round->purpose, arena);
    if (!deed_begin(state, name, error))
      break;
    vector_push(arena, &sandbox->logs, path_join(arena, state, name));
  }
  bool ran = begun == round->command_count && sandbox_run(sandbox, &round->result, error);
  while (begun)
    deed_end(state, log_name(&trial->logs, --begun, round->purpose, arena));
  return ran;
}

static bool run_once(struct trial *trial, struct round *round, bool traced, struct error *error) {
  if (!view_empty_counts(&trial->view, error) || !view_renew(&trial->view, error))
    return false;
  struct arena arena = {0};
  struct watch watch = {trial, &arena, arena_format(&arena, "%s%s", trial->name, round->purpose),
                        .descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  struct sandbox sandbox = sandbox_for(trial, &round->shown, &arena);
  sandbox.commands = (text_vector){trial->commands.items, round->command_count, 0};
  sandbox.note_use = traced ? on_use : NULL;
  sandbox.poll = on_poll;
  sandbox.context = &watch;
  bool is_watched = inotify_add_watch(watch.descriptor, trial->view.watched, IN_OPEN) >= 0;

  bool ran = run_with_logs(trial, &sandbox, round, &arena, error);
  drain_events(&watch);
  round->opened = (candidate_list){0};
  vector_each (candidate, &round->shown)
    if (is_watched ? texts_contain(&watch.opened, path_name((*candidate)->variant->file))
                   : trial->is_measuring && (*candidate)->installed.count)
      vector_push(&trial->arena, &round->opened, *candidate);
  if (watch.descriptor >= 0)
    close(watch.descriptor);
  arena_release(&arena);
  return ran;
}

// Tracing can be why a command fails: it takes time, lets ignored signals interrupt calls, and
// keeps a leak checker from stopping the program's threads.
static bool run_again_untraced(struct trial *trial, struct round *round, struct error *error) {
  bool met_debugger = round->result.met_debugger;
  say(trial->lineup->workshop->messenger, SEVERITY_DETAIL,
      "a command %s, so %s starts over untraced",
      met_debugger ? "uses ptrace" : "did not pass while traced", trial->name);
  trial->notes_reads = !met_debugger;
  trial->reads.doubt = met_debugger ? "a command uses ptrace" : "it passed only untraced";
  return run_once(trial, round, false, error);
}

bool trial_run(struct trial *trial, struct round *round, struct error *error) {
  if (!trial->notes_reads || *round->purpose)
    return run_once(trial, round, false, error);
  reads_begin(&trial->reads);
  if (!run_once(trial, round, true, error))
    return false;
  if (round->result.passed < round->command_count)
    return trial->view.scenery.obstacle || run_again_untraced(trial, round, error);
  if (round->result.has_blind_spot)
    trial->reads.doubt = "bfarm could not see all that it read";
  else
    reads_end(&trial->reads, trial->lineup, &trial->arena);
  return true;
}
