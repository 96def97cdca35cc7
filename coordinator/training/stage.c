#include "coordinator/training/stage.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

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

// Earlier logs of the step would pass for this run's.
static void remove_old_logs(struct stage *stage, const char *folder) {
  text_vector names;
  folder_list(&stage->arena, folder, &names);
  vector_each (name, &names)
    if (!strncmp(*name, stage->step, strlen(stage->step)))
      unlink(path_join(&stage->arena, folder, *name));
}

bool stage_open(struct stage *stage, struct batch *batch, const char *step, text_vector commands,
                struct error *error) {
  const struct manifest *manifest = batch->manifest;
  *stage = (struct stage){.batch = batch, .step = step, .commands = commands};
  struct arena *arena = &stage->arena;
  // The workspace cannot be listed, so only the commands learn this name.
  stage->counts = path_join(arena, batch->workspace.path, unique_name(arena, "counts-"));
  stage->scenery.timeout_seconds = manifest->timeout_seconds;
  const char *logs = path_folder(arena, path_join(arena, manifest->state, stage_log(stage, 0, "")));
  remove_old_logs(stage, logs);
  if (!folder_make(logs, error) || !make_folder(stage->counts, OPEN_TO_ALL, error))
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
  arena_release(&stage->arena);
}

const char *stage_log(struct stage *stage, size_t command, const char *purpose) {
  return arena_format(&stage->arena, "logs%s/%s-%zu%s.log",
                      part_suffix(stage->batch->request.part, &stage->arena), stage->step,
                      command + 1, purpose);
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

bool stage_run(struct stage *stage, struct stage_run *run, struct error *error) {
  folder_remove(stage->counts);
  if (!make_folder(stage->counts, OPEN_TO_ALL, error))
    return false;
  struct arena arena = {0};
  struct watch watch = {stage, &arena, arena_format(&arena, "%s%s", stage->step, run->purpose),
                        .descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  struct sandbox sandbox = stage->scenery;
  sandbox.bindings = bindings_for(stage, &run->shown, &arena);
  sandbox.commands = (text_vector){stage->commands.items, run->command_count, 0};
  for (size_t i = 0; i < run->command_count; i++)
    vector_push(
        &arena, &sandbox.logs,
        path_join(&arena, stage->batch->manifest->state, stage_log(stage, i, run->purpose)));
  sandbox.poll = on_poll;
  sandbox.context = &watch;
  inotify_add_watch(watch.descriptor, stage->batch->workspace.files, IN_OPEN);

  bool ran = sandbox_run(&sandbox, &run->result, error);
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
