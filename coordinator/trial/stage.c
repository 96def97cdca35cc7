#include "coordinator/trial/stage.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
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

static void add_variable(struct stage *stage, const char *name, const char *value) {
  vector_push(&stage->arena, &stage->scenery.variables,
              arena_format(&stage->arena, "%s=%s", name, value));
}

static void add_binding(struct stage *stage, const char *source, const char *target) {
  vector_push(&stage->arena, &stage->scenery.bindings, (struct binding){source, target, false});
}

static bool make_folder(const char *path, mode_t mode, struct error *error) {
  return folder_make(path, error) &&
         (!chmod(path, mode) || fail_errno(error, "cannot set the mode of %s", path));
}

// Shows `source` at `path` in the new root.
static bool graft(struct stage *stage, const char *source, const char *path, struct error *error) {
  const char *place = path_join(&stage->arena, stage->scenery.new_root, path + (*path == '/'));
  const char *link = path_read_link(&stage->arena, source);
  struct stat status;
  if (link)
    return !symlink(link, place) || fail_errno(error, "cannot make %s", place);
  if (stat(source, &status))
    return true;
  add_binding(stage, source, place);
  return S_ISDIR(status.st_mode) ? folder_make(place, error)
                                 : file_replace(place, (struct bytes){0}, error);
}

// The root may lack mount points for the kernel's folders and for bfarm's, and must not be
// changed. So commands get a new top folder, into which each of the root's own is mounted.
static bool build_new_root(struct stage *stage, struct error *error) {
  static const char *const kernel_folders[] = {"dev", "proc", "sys"};
  const text_vector from_host = {(const char **)kernel_folders, COUNT_OF(kernel_folders), 0};
  const struct manifest *manifest = stage->batch->manifest;
  struct arena *arena = &stage->arena;
  const char *top = path_join(arena, stage->batch->workspace.path, unique_name(arena, "root-"));
  stage->scenery.new_root = top;
  text_vector names;
  if (!folder_list(arena, manifest->root, &names))
    return fail_errno(error, "cannot read %s", manifest->root);
  bool built = make_folder(top, PASSABLE, error) &&
               make_folder(path_join(arena, top, ".bfarm"), PASSABLE, error) &&
               (texts_contain(&names, "tmp") ||
                make_folder(path_join(arena, top, "tmp"), OPEN_TO_ALL, error));
  vector_each (name, &names)
    if (built && !texts_contain(&from_host, *name))
      built = graft(stage, path_join(arena, manifest->root, *name), *name, error);
  vector_each (name, &from_host)
    built = built && graft(stage, path_join(arena, "/", *name), *name, error);
  const char *inside = path_inside(manifest->folder, manifest->root);
  stage->scenery.folder = inside && *inside ? path_join(arena, "/", inside) : INSIDE_FOLDER;
  add_variable(stage, "BFARM_ROOT", "/");
  add_variable(stage, "BFARM_PROFILE_DIR", INSIDE_COUNTS);
  return built && graft(stage, manifest->folder, INSIDE_FOLDER, error) &&
         graft(stage, stage->counts, INSIDE_COUNTS, error);
}

static bool others_can_reach(struct arena *arena, const char *path) {
  for (struct stat status; path[1]; path = path_folder(arena, path))
    if (stat(path, &status) || !(status.st_mode & S_IXOTH))
      return false;
  return true;
}

// A server that root starts goes on as another user, who must be able to count too.
static bool use_real_root(struct stage *stage, struct error *error) {
  const char *counts = stage->counts;
  if (!geteuid() && !others_can_reach(&stage->arena, counts)) {
    char *outer = arena_text(&stage->arena, P_tmpdir "/bfarm-XXXXXX");
    if (!mkdtemp(outer))
      return fail_errno(error, "cannot make a folder in " P_tmpdir);
    stage->mount_point = counts = outer;
    add_binding(stage, stage->counts, counts);
  }
  stage->scenery.folder = stage->batch->manifest->folder;
  add_variable(stage, "BFARM_ROOT", stage->batch->manifest->root);
  add_variable(stage, "BFARM_PROFILE_DIR", counts);
  return true;
}

bool stage_open(struct stage *stage, struct batch *batch, const char *step, text_vector commands,
                struct error *error) {
  const struct manifest *manifest = batch->manifest;
  *stage = (struct stage){.batch = batch, .step = step, .commands = commands};
  struct arena *arena = &stage->arena;
  // The workspace cannot be listed, so only the commands learn this name.
  stage->counts = path_join(arena, batch->workspace.path, unique_name(arena, "counts-"));
  stage->scenery.timeout_seconds = manifest->timeout_seconds;
  if (!logs_open(&stage->logs, batch, step, arena, error) ||
      !make_folder(stage->counts, OPEN_TO_ALL, error))
    return false;
  bool ready = manifest->chroot && manifest->root[1] ? build_new_root(stage, error)
                                                     : use_real_root(stage, error);
  if (ready)
    add_variable(stage, "PWD", stage->scenery.folder);
  return ready;
}

void stage_close(struct stage *stage) {
  if (stage->mount_point)
    rmdir(stage->mount_point);
  if (stage->counts)
    folder_remove(stage->counts);
  logs_close(&stage->logs);
  arena_release(&stage->arena);
}

// The kernel reports the opening of a file to watchers of its real folder, whichever mount it
// was reached by. Events that are lost only make an image count as not opened.
struct watch {
  struct stage *stage;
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
  struct stage *stage = watch->stage;
  drain_events(watch);
  batch_progress(stage->batch, &(struct progress){watch->label, index, stage->commands.count,
                                                  stage->commands.items[index]});
  return !batch_cancelled(stage->batch);
}

// The commands' new root is gone afterwards, so its paths are traced back to where they lead.
static void leave_new_root(struct stage *stage, struct used_path *used) {
  const struct manifest *manifest = stage->batch->manifest;
  const char *new_root = stage->scenery.new_root;
  const char *inside = new_root ? path_inside(used->root, new_root) : NULL;
  if (!inside)
    return;
  const char *beside_manifest = *inside ? NULL : path_inside(used->path, INSIDE_FOLDER);
  used->root = beside_manifest ? "/" : path_join(&stage->arena, manifest->root, inside);
  if (beside_manifest)
    used->path = path_join(&stage->arena, manifest->folder, beside_manifest);
}

static void on_use(void *context, const struct path_use *use) {
  struct stage *stage = ((struct watch *)context)->stage;
  struct arena *arena = &stage->arena;
  const char *inside = path_inside(use->folder, use->root);
  const char *folder = path_join(arena, "/", inside ? inside : use->folder);
  struct used_path used = {inside || *use->path == '/' ? arena_text(arena, use->root) : "/",
                           path_join(arena, folder, use->path), .uses = use->uses};
  leave_new_root(stage, &used);
  // The folder for counts is another in each run.
  const char *counts = stage->mount_point ? stage->mount_point : stage->counts;
  if (!path_inside(used.path, counts) && !path_inside(used.path, INSIDE_COUNTS) &&
      !path_inside(used.path, stage->batch->workspace.path))
    reads_add(&stage->reads, used, arena);
}

// Images come first, so that the folders mounted later carry them along.
static binding_vector bindings_for(const struct stage *stage, const item_list *shown,
                                   struct arena *arena) {
  binding_vector bindings = {0};
  vector_each (item, shown)
    vector_each (name, &(*item)->installed)
      vector_push(arena, &bindings,
                  (struct binding){(*item)->staged,
                                   path_join(arena, stage->batch->manifest->root, *name), true});
  vector_append(arena, &bindings, stage->scenery.bindings.items, stage->scenery.bindings.count);
  return bindings;
}

static bool run_with_logs(struct stage *stage, struct sandbox *sandbox, struct stage_run *run,
                          struct arena *arena, struct error *error) {
  const char *state = stage->logs.state;
  size_t begun = 0;
  for (; begun < run->command_count; begun++) {
    const char *name = log_name(&stage->logs, begun, run->purpose, arena);
    if (!deed_begin(state, name, error))
      break;
    vector_push(arena, &sandbox->logs, path_join(arena, state, name));
  }
  bool ran = begun == run->command_count && sandbox_run(sandbox, &run->result, error);
  while (begun)
    deed_end(state, log_name(&stage->logs, --begun, run->purpose, arena));
  return ran;
}

static bool run_once(struct stage *stage, struct stage_run *run, bool traced, struct error *error) {
  folder_remove(stage->counts);
  if (!make_folder(stage->counts, OPEN_TO_ALL, error))
    return false;
  struct arena arena = {0};
  struct watch watch = {stage, &arena, arena_format(&arena, "%s%s", stage->step, run->purpose),
                        .descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  struct sandbox sandbox = stage->scenery;
  sandbox.bindings = bindings_for(stage, &run->shown, &arena);
  sandbox.commands = (text_vector){stage->commands.items, run->command_count, 0};
  sandbox.note_use = traced ? on_use : NULL;
  sandbox.poll = on_poll;
  sandbox.context = &watch;
  inotify_add_watch(watch.descriptor, stage->batch->workspace.files, IN_OPEN);

  bool ran = run_with_logs(stage, &sandbox, run, &arena, error);
  drain_events(&watch);
  run->opened = (item_list){0};
  vector_each (item, &run->shown)
    if (texts_contain(&watch.opened, path_name((*item)->staged)))
      vector_push(&stage->arena, &run->opened, *item);
  if (watch.descriptor >= 0)
    close(watch.descriptor);
  arena_release(&arena);
  return ran;
}

// Tracing can be why a command fails: it takes time, lets ignored signals interrupt calls, and
// keeps a leak checker from stopping the program's threads.
static bool run_again_untraced(struct stage *stage, struct stage_run *run, struct error *error) {
  bool met_debugger = run->result.met_debugger;
  batch_say(stage->batch, SEVERITY_DETAIL, "a command %s, so %s starts over untraced",
            met_debugger ? "uses ptrace" : "did not pass while traced", stage->step);
  stage->notes_reads = !met_debugger;
  stage->reads.doubt = met_debugger ? "a command uses ptrace" : "it passed only untraced";
  return run_once(stage, run, false, error);
}

bool stage_run(struct stage *stage, struct stage_run *run, struct error *error) {
  if (!stage->notes_reads || *run->purpose)
    return run_once(stage, run, false, error);
  reads_begin(&stage->reads);
  if (!run_once(stage, run, true, error))
    return false;
  if (run->result.passed < run->command_count)
    return run_again_untraced(stage, run, error);
  if (run->result.has_blind_spot)
    stage->reads.doubt = "bfarm could not see all that it read";
  else
    reads_end(&stage->reads, stage->batch->manifest, &stage->arena);
  return true;
}
