#include "coordinator/trial/view.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

#define INSIDE_COUNTS "/.bfarm/counts"
#define INSIDE_FOLDER "/.bfarm/manifest"

enum {
  OPEN_TO_ALL = S_ISVTX | ACCESSPERMS,
  PASSABLE = S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH,
};

static void add_variable(struct view *view, const char *name, const char *value) {
  vector_push(view->arena, &view->scenery.variables,
              arena_format(view->arena, "%s=%s", name, value));
}

static void add_binding(struct view *view, const char *source, const char *target) {
  vector_push(view->arena, &view->scenery.bindings, (struct binding){source, target, false});
}

static bool make_folder(const char *path, mode_t mode, struct error *error) {
  return folder_make(path, error) &&
         (!chmod(path, mode) || fail_errno(error, "cannot set the mode of %s", path));
}

// Shows `source` at `path` in the new root.
static bool graft(struct view *view, const char *source, const char *path, struct error *error) {
  const char *place = path_join(view->arena, view->scenery.new_root, path + (*path == '/'));
  const char *link = path_read_link(view->arena, source);
  struct stat status;
  if (link)
    return !symlink(link, place) || fail_errno(error, "cannot make %s", place);
  if (stat(source, &status))
    return true;
  add_binding(view, source, place);
  return S_ISDIR(status.st_mode) ? folder_make(place, error)
                                 : file_replace(place, (struct bytes){0}, error);
}

// The root may lack mount points for the kernel's folders and for bfarm's, and must not be
// changed. So commands get a new top folder, into which each of the root's own is mounted.
static bool build_new_root(struct view *view, struct error *error) {
  static const char *const kernel_folders[] = {"dev", "proc", "sys"};
  const text_vector from_host = {(const char **)kernel_folders, COUNT_OF(kernel_folders), 0};
  const struct manifest *manifest = view->lineup->manifest;
  const char *root = view->lineup->setting.root;
  struct arena *arena = view->arena;
  const char *top =
      path_join(arena, view->lineup->workshop->workspace.path, unique_name(arena, "root-"));
  view->scenery.new_root = top;
  text_vector names;
  if (!folder_list(arena, root, &names))
    return fail_errno(error, "cannot read %s", root);
  bool built = make_folder(top, PASSABLE, error) &&
               make_folder(path_join(arena, top, ".bfarm"), PASSABLE, error) &&
               (texts_contain(&names, "tmp") ||
                make_folder(path_join(arena, top, "tmp"), OPEN_TO_ALL, error));
  vector_each (name, &names)
    if (built && !texts_contain(&from_host, *name))
      built = graft(view, path_join(arena, root, *name), *name, error);
  vector_each (name, &from_host)
    built = built && graft(view, path_join(arena, "/", *name), *name, error);
  const char *inside = path_inside(manifest->folder, root);
  view->scenery.folder = inside && *inside ? path_join(arena, "/", inside) : INSIDE_FOLDER;
  add_variable(view, "BFARM_ROOT", "/");
  add_variable(view, "BFARM_PROFILE_DIR", INSIDE_COUNTS);
  return built && graft(view, manifest->folder, INSIDE_FOLDER, error) &&
         graft(view, view->counts, INSIDE_COUNTS, error);
}

static bool others_can_reach(struct arena *arena, const char *path) {
  for (struct stat status; path[1]; path = path_folder(arena, path))
    if (stat(path, &status) || !(status.st_mode & S_IXOTH))
      return false;
  return true;
}

// A server that root starts goes on as another user, who must be able to count too.
static bool use_real_root(struct view *view, struct error *error) {
  const char *counts = view->counts;
  if (!geteuid() && !others_can_reach(view->arena, counts)) {
    char *outer = arena_text(view->arena, P_tmpdir "/bfarm-XXXXXX");
    if (!mkdtemp(outer))
      return fail_errno(error, "cannot make a folder in " P_tmpdir);
    view->mount_point = counts = outer;
    add_binding(view, view->counts, counts);
  }
  view->scenery.folder = view->lineup->manifest->folder;
  add_variable(view, "BFARM_ROOT", view->lineup->manifest->root);
  add_variable(view, "BFARM_PROFILE_DIR", counts);
  return true;
}

bool view_open(struct view *view, struct lineup *lineup, struct arena *arena, struct error *error) {
  const struct setting *setting = &lineup->setting;
  *view =
      (struct view){lineup, arena, .scenery.timeout_seconds = lineup->manifest->timeout_seconds};
  // The workspace cannot be listed, so only the commands learn this name.
  view->counts = path_join(arena, lineup->workshop->workspace.path, unique_name(arena, "counts-"));
  vector_append(arena, &view->scenery.variables, setting->variables.items,
                setting->variables.count);
  bool ready = view_empty_counts(view, error) &&
               (setting->root[1] ? build_new_root(view, error) : use_real_root(view, error));
  if (ready)
    add_variable(view, "PWD", view->scenery.folder);
  return ready;
}

void view_close(struct view *view) {
  if (view->mount_point)
    rmdir(view->mount_point);
  if (view->counts)
    folder_remove(view->counts);
}

bool view_empty_counts(const struct view *view, struct error *error) {
  folder_remove(view->counts);
  return make_folder(view->counts, OPEN_TO_ALL, error);
}

static const char *place_of(const struct view *view, const char *installed, struct arena *arena) {
  return *installed == '/' ? path_join(arena, view->lineup->setting.root, installed + 1)
                           : path_join(arena, view->lineup->manifest->root, installed);
}

// Images come first, so that the folders mounted later carry them along.
struct sandbox view_sandbox(const struct view *view, const stand_in_vector *stand_ins,
                            struct arena *arena) {
  struct sandbox sandbox = view->scenery;
  sandbox.bindings = (binding_vector){0};
  vector_each (stand_in, stand_ins)
    vector_each (name, &stand_in->candidate->installed)
      vector_push(arena, &sandbox.bindings, {stand_in->file, place_of(view, *name, arena), true});
  vector_append(arena, &sandbox.bindings, view->scenery.bindings.items,
                view->scenery.bindings.count);
  return sandbox;
}

// The commands' new root is gone afterwards, so its paths are traced back to where they lead.
static void leave_new_root(const struct view *view, struct used_path *used) {
  const char *new_root = view->scenery.new_root;
  const char *inside = new_root ? path_inside(used->root, new_root) : NULL;
  if (!inside)
    return;
  const char *beside_manifest = *inside ? NULL : path_inside(used->path, INSIDE_FOLDER);
  used->root = beside_manifest ? "/" : path_join(view->arena, view->lineup->setting.root, inside);
  if (beside_manifest)
    used->path = path_join(view->arena, view->lineup->manifest->folder, beside_manifest);
}

bool view_trace_back(const struct view *view, const struct path_use *use, struct used_path *used) {
  struct arena *arena = view->arena;
  const char *inside = path_inside(use->folder, use->root);
  const char *folder = path_join(arena, "/", inside ? inside : use->folder);
  *used = (struct used_path){inside || *use->path == '/' ? arena_text(arena, use->root) : "/",
                             path_join(arena, folder, use->path), .uses = use->uses};
  leave_new_root(view, used);
  // The folder for counts is another in each run.
  const char *counts = view->mount_point ? view->mount_point : view->counts;
  return !path_inside(used->path, counts) && !path_inside(used->path, INSIDE_COUNTS) &&
         !path_inside(used->path, view->lineup->workshop->workspace.path);
}
