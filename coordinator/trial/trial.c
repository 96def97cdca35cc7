#include "coordinator/trial/trial.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/deed.h"

#define INSIDE_COUNTS "/.bfarm/counts"
#define INSIDE_FOLDER "/.bfarm/manifest"

enum {
  OPEN_TO_ALL = S_ISVTX | ACCESSPERMS,
  PASSABLE = S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH,
  EVENT_BUFFER_SIZE = 16 << 10,
};

static void add_variable(struct trial *trial, const char *name, const char *value) {
  vector_push(&trial->arena, &trial->scenery.variables,
              arena_format(&trial->arena, "%s=%s", name, value));
}

static void add_binding(struct trial *trial, const char *source, const char *target) {
  vector_push(&trial->arena, &trial->scenery.bindings, (struct binding){source, target, false});
}

static bool make_folder(const char *path, mode_t mode, struct error *error) {
  return folder_make(path, error) &&
         (!chmod(path, mode) || fail_errno(error, "cannot set the mode of %s", path));
}

// Shows `source` at `path` in the new root.
static bool graft(struct trial *trial, const char *source, const char *path, struct error *error) {
  const char *place = path_join(&trial->arena, trial->scenery.new_root, path + (*path == '/'));
  const char *link = path_read_link(&trial->arena, source);
  struct stat status;
  if (link)
    return !symlink(link, place) || fail_errno(error, "cannot make %s", place);
  if (stat(source, &status))
    return true;
  add_binding(trial, source, place);
  return S_ISDIR(status.st_mode) ? folder_make(place, error)
                                 : file_replace(place, (struct bytes){0}, error);
}

// The root may lack mount points for the kernel's folders and for bfarm's, and must not be
// changed. So commands get a new top folder, into which each of the root's own is mounted.
static bool build_new_root(struct trial *trial, struct error *error) {
  static const char *const kernel_folders[] = {"dev", "proc", "sys"};
  const text_vector from_host = {(const char **)kernel_folders, COUNT_OF(kernel_folders), 0};
  const struct manifest *manifest = trial->lineup->manifest;
  struct arena *arena = &trial->arena;
  const char *top =
      path_join(arena, trial->lineup->workshop->workspace.path, unique_name(arena, "root-"));
  trial->scenery.new_root = top;
  text_vector names;
  if (!folder_list(arena, manifest->root, &names))
    return fail_errno(error, "cannot read %s", manifest->root);
  bool built = make_folder(top, PASSABLE, error) &&
               make_folder(path_join(arena, top, ".bfarm"), PASSABLE, error) &&
               (texts_contain(&names, "tmp") ||
                make_folder(path_join(arena, top, "tmp"), OPEN_TO_ALL, error));
  vector_each (name, &names)
    if (built && !texts_contain(&from_host, *name))
      built = graft(trial, path_join(arena, manifest->root, *name), *name, error);
  vector_each (name, &from_host)
    built = built && graft(trial, path_join(arena, "/", *name), *name, error);
  const char *inside = path_inside(manifest->folder, manifest->root);
  trial->scenery.folder = inside && *inside ? path_join(arena, "/", inside) : INSIDE_FOLDER;
  add_variable(trial, "BFARM_ROOT", "/");
  add_variable(trial, "BFARM_PROFILE_DIR", INSIDE_COUNTS);
  return built && graft(trial, manifest->folder, INSIDE_FOLDER, error) &&
         graft(trial, trial->counts, INSIDE_COUNTS, error);
}

static bool others_can_reach(struct arena *arena, const char *path) {
  for (struct stat status; path[1]; path = path_folder(arena, path))
    if (stat(path, &status) || !(status.st_mode & S_IXOTH))
      return false;
  return true;
}

// A server that root starts goes on as another user, who must be able to count too.
static bool use_real_root(struct trial *trial, struct error *error) {
  const char *counts = trial->counts;
  if (!geteuid() && !others_can_reach(&trial->arena, counts)) {
    char *outer = arena_text(&trial->arena, P_tmpdir "/bfarm-XXXXXX");
    if (!mkdtemp(outer))
      return fail_errno(error, "cannot make a folder in " P_tmpdir);
    trial->mount_point = counts = outer;
    add_binding(trial, trial->counts, counts);
  }
  trial->scenery.folder = trial->lineup->manifest->folder;
  add_variable(trial, "BFARM_ROOT", trial->lineup->manifest->root);
  add_variable(trial, "BFARM_PROFILE_DIR", counts);
  return true;
}

bool trial_open(struct trial *trial, struct lineup *lineup, const char *name, text_vector commands,
                struct error *error) {
  const struct manifest *manifest = lineup->manifest;
  *trial = (struct trial){.lineup = lineup, .name = name, .commands = commands};
  struct arena *arena = &trial->arena;
  // The workspace cannot be listed, so only the commands learn this name.
  trial->counts = path_join(arena, lineup->workshop->workspace.path, unique_name(arena, "counts-"));
  trial->scenery.timeout_seconds = manifest->timeout_seconds;
  if (!logs_open(&trial->logs, lineup, name, arena, error) ||
      !make_folder(trial->counts, OPEN_TO_ALL, error))
    return false;
  bool ready = manifest->chroot && manifest->root[1] ? build_new_root(trial, error)
                                                     : use_real_root(trial, error);
  if (ready)
    add_variable(trial, "PWD", trial->scenery.folder);
  return ready;
}

void trial_close(struct trial *trial) {
  if (trial->mount_point)
    rmdir(trial->mount_point);
  if (trial->counts)
    folder_remove(trial->counts);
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

// The commands' new root is gone afterwards, so its paths are traced back to where they lead.
static void leave_new_root(struct trial *trial, struct used_path *used) {
  const struct manifest *manifest = trial->lineup->manifest;
  const char *new_root = trial->scenery.new_root;
  const char *inside = new_root ? path_inside(used->root, new_root) : NULL;
  if (!inside)
    return;
  const char *beside_manifest = *inside ? NULL : path_inside(used->path, INSIDE_FOLDER);
  used->root = beside_manifest ? "/" : path_join(&trial->arena, manifest->root, inside);
  if (beside_manifest)
    used->path = path_join(&trial->arena, manifest->folder, beside_manifest);
}

static void on_use(void *context, const struct path_use *use) {
  struct trial *trial = ((struct watch *)context)->trial;
  struct arena *arena = &trial->arena;
  const char *inside = path_inside(use->folder, use->root);
  const char *folder = path_join(arena, "/", inside ? inside : use->folder);
  struct used_path used = {inside || *use->path == '/' ? arena_text(arena, use->root) : "/",
                           path_join(arena, folder, use->path), .uses = use->uses};
  leave_new_root(trial, &used);
  // The folder for counts is another in each run.
  const char *counts = trial->mount_point ? trial->mount_point : trial->counts;
  if (!path_inside(used.path, counts) && !path_inside(used.path, INSIDE_COUNTS) &&
      !path_inside(used.path, trial->lineup->workshop->workspace.path))
    reads_add(&trial->reads, used, arena);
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

void trial_bind(const struct trial *trial, const struct candidate *candidate, const char *file,
                struct arena *arena, binding_vector *bindings) {
  vector_each (name, &candidate->installed)
    vector_push(
        arena, bindings,
        (struct binding){file, path_join(arena, trial->lineup->manifest->root, *name), true});
}

// Images come first, so that the folders mounted later carry them along.
static binding_vector bindings_for(const struct trial *trial, const candidate_list *shown,
                                   struct arena *arena) {
  binding_vector bindings = {0};
  vector_each (candidate, shown)
    trial_bind(trial, *candidate, (*candidate)->variant->file, arena, &bindings);
  vector_append(arena, &bindings, trial->scenery.bindings.items, trial->scenery.bindings.count);
  return bindings;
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
  folder_remove(trial->counts);
  if (!make_folder(trial->counts, OPEN_TO_ALL, error))
    return false;
  struct arena arena = {0};
  struct watch watch = {trial, &arena, arena_format(&arena, "%s%s", trial->name, round->purpose),
                        .descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  struct sandbox sandbox = trial->scenery;
  sandbox.bindings = bindings_for(trial, &round->shown, &arena);
  sandbox.commands = (text_vector){trial->commands.items, round->command_count, 0};
  sandbox.note_use = traced ? on_use : NULL;
  sandbox.poll = on_poll;
  sandbox.context = &watch;
  bool is_watched =
      inotify_add_watch(watch.descriptor, trial->lineup->workshop->workspace.files, IN_OPEN) >= 0;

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
    return run_again_untraced(trial, round, error);
  if (round->result.has_blind_spot)
    trial->reads.doubt = "bfarm could not see all that it read";
  else
    reads_end(&trial->reads, trial->lineup->manifest, &trial->arena);
  return true;
}
