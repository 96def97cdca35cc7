#include "coordinator/trial/view.h"

#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/guest.h"

#define OWN_FOLDER "/.bfarm"
#define INSIDE_COUNTS OWN_FOLDER "/counts"
#define INSIDE_FOLDER OWN_FOLDER "/manifest"

enum {
  OPEN_TO_ALL = S_ISVTX | ACCESSPERMS,
  PASSABLE = S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH,
};

static void add_variable(struct view *view, const char *name, const char *value) {
  vector_push(view->arena, &view->scenery.variables,
              arena_format(view->arena, "%s=%s", name, value));
}

static void add_graft(struct view *view, const char *path, const char *source) {
  vector_push(view->arena, &view->collage.grafts, {path, source});
}

static const char *in_scratch(const struct view *view, const char *name) {
  return path_join(view->arena, view->scratch, name);
}

static bool make_folder(const char *path, mode_t mode, struct error *error) {
  return folder_make(path, error) &&
         (!chmod(path, mode) || fail_errno(error, "cannot set the mode of %s", path));
}

static bool graft_new_folder(struct view *view, const char *path, mode_t mode,
                             struct error *error) {
  add_graft(view, path, in_scratch(view, path + 1));
  return make_folder(in_scratch(view, path + 1), mode, error);
}

static bool use_other_root(struct view *view, struct error *error) {
  static const char *const kernel_folders[] = {"/dev", "/proc", "/sys"};
  const char *root = view->collage.root;
  const char *folder = view->lineup->manifest->folder;
  struct stat status;
  if (!graft_new_folder(view, OWN_FOLDER, PASSABLE, error) ||
      !folder_make(in_scratch(view, &INSIDE_FOLDER[1]), error) ||
      !folder_make(in_scratch(view, &INSIDE_COUNTS[1]), error) ||
      (lstat(path_join(view->arena, root, "tmp"), &status) &&
       !graft_new_folder(view, "/tmp", OPEN_TO_ALL, error)))
    return false;
  for (size_t i = 0; i < COUNT_OF(kernel_folders); i++)
    add_graft(view, kernel_folders[i], kernel_folders[i]);
  add_graft(view, INSIDE_FOLDER, folder);
  add_graft(view, INSIDE_COUNTS, view->counts);
  const char *inside = path_inside(folder, root);
  if (!view->scenery.folder)
    view->scenery.folder = inside && *inside ? path_join(view->arena, "/", inside) : INSIDE_FOLDER;
  add_variable(view, "BFARM_ROOT", "/");
  add_variable(view, "BFARM_PROFILE_DIR", INSIDE_COUNTS);
  return true;
}

static bool use_real_root(struct view *view, struct error *error) {
  if (is_closed_to_servers(view->counts)) {
    view->outer_folder = make_outer_folder(view->arena, error);
    if (!view->outer_folder)
      return false;
    add_graft(view, view->outer_folder, view->counts);
  }
  view->scenery.folder = view->lineup->manifest->folder;
  add_variable(view, "BFARM_ROOT", view->lineup->manifest->root);
  add_variable(view, "BFARM_PROFILE_DIR", view->outer_folder ? view->outer_folder : view->counts);
  return true;
}

// Sets the obstacle if the kernel refuses, as older ones do an ordinary user's overlay.
static bool plan_mounts(struct view *view, struct error *error) {
  const struct manifest *manifest = view->lineup->manifest;
  const char *written[] = {manifest->folder, manifest->state};
  view->scenery.scratch = in_scratch(view, "overlays");
  if (!folder_make(view->scenery.scratch, error))
    return false;
  bool is_planned =
      mounts_plan(&view->collage, view->scratch, &(text_vector){written, COUNT_OF(written), 0},
                  view->arena, &view->mounts, error);
  view->scenery.new_root = view->mounts.new_root;
  if (!view->collage.layer)
    return is_planned;
  struct sandbox sandbox = view_sandbox(view, &(stand_in_vector){0}, view->arena);
  if (!is_planned || !sandbox_try(&sandbox, error))
    view->scenery.obstacle = arena_text(view->arena, error->text);
  return true;
}

// Diverted commands go by real paths, also once root's have become another user.
static bool admit_servers(const char *folder, struct error *error) {
  return !folder || make_folder(folder, geteuid() ? S_IRWXU : S_IRWXU | S_IXGRP | S_IXOTH, error);
}

static bool plan_diversion(struct view *view, struct error *error) {
  struct premises *premises = view->lineup->premises;
  if (!premises->has_said_so)
    say(view->lineup->workshop->messenger, SEVERITY_DETAIL,
        "commands run more slowly, under ptrace, as bfarm %s", view->scenery.obstacle);
  premises->has_said_so = true;
  view->scenery.new_root = NULL;
  view->scenery.scratch = in_scratch(view, "stage");
  view->watched = in_scratch(view, "opened");
  if (!make_folder(view->watched, S_IRWXU, error) || !admit_servers(view->enclosure, error))
    return false;
  if (!view->collage.root[1])
    return true;
  view->outer_folder = make_outer_folder(view->arena, error);
  if (!view->outer_folder)
    return false;
  view->short_root = path_join(view->arena, view->outer_folder, unique_name(view->arena, ""));
  return !symlink(view->collage.root, view->short_root) ||
         fail_errno(error, "cannot make %s", view->short_root);
}

static bool arrange(struct view *view, struct error *error) {
  const struct setting *setting = &view->lineup->setting;
  view->scenery.timeout_seconds = view->lineup->manifest->timeout_seconds;
  view->scenery.obstacle = view->lineup->premises->obstacle;
  view->watched = view->lineup->workshop->workspace.files;
  vector_append(view->arena, &view->scenery.variables, setting->variables.items,
                setting->variables.count);
  if (!make_folder(view->scratch, PASSABLE, error) ||
      !(setting->root[1] ? use_other_root : use_real_root)(view, error))
    return false;
  add_variable(view, "PWD", view->scenery.folder);
  return (view->scenery.obstacle || plan_mounts(view, error)) &&
         (!view->scenery.obstacle || plan_diversion(view, error));
}

static void clear_away(struct view *view) {
  if (view->short_root)
    unlink(view->short_root);
  if (view->outer_folder)
    rmdir(view->outer_folder);
  mounts_keep_new_files(&view->mounts);
  folder_remove(view->scratch);
}

bool view_open(struct view *view, struct lineup *lineup, struct arena *arena, struct error *error) {
  const struct setting *setting = &lineup->setting;
  struct premises *premises = lineup->premises;
  *view = (struct view){lineup, arena, .collage = {setting->root, .layer = setting->layer}};
  if (!premises_open(premises, &lineup->workshop->workspace, lineup->workshop->arena, error))
    return false;
  // Their folder cannot be listed, so only the commands learn these names.
  view->counts = path_join(arena, premises->folder, unique_name(arena, "counts-"));
  view->scratch = path_join(arena, premises->folder, unique_name(arena, "root-"));
  if (setting->layer)
    view->enclosure = path_folder(arena, setting->layer);
  if (setting->guest) {
    view->enclosure = path_join(arena, premises->folder, unique_name(arena, "root-"));
    view->collage.root = path_join(arena, view->enclosure, "guest");
    view->collage.root_is_copy = true;
  }
  if (view->enclosure && !make_folder(view->enclosure, S_IRWXU, error))
    return false;
  return view_empty_counts(view, error) && (setting->guest || arrange(view, error));
}

bool view_renew(struct view *view, struct error *error) {
  const struct guest *guest = view->lineup->setting.guest;
  if (!guest)
    return true;
  clear_away(view);
  *view = (struct view){view->lineup,
                        view->arena,
                        {view->collage.root, .root_is_copy = true},
                        .counts = view->counts,
                        .scratch = view->scratch,
                        .enclosure = view->enclosure,
                        .copied_at = view->copied_at};
  return guest_enter(guest, view->collage.root, &view->copied_at, view->arena, &view->scenery,
                     error) &&
         arrange(view, error);
}

void view_close(struct view *view) {
  if (!view->scratch)
    return;
  clear_away(view);
  folder_remove(view->counts);
  if (view->lineup->setting.guest)
    folder_remove(view->enclosure);
}

bool view_empty_counts(const struct view *view, struct error *error) {
  folder_remove(view->counts);
  return make_folder(view->counts, OPEN_TO_ALL, error);
}

void view_cover(struct view *view, const char *path) {
  const char *top = view->mounts.new_root ? view->mounts.new_root : "/";
  add_graft(view, path, view->counts);
  vector_push(view->arena, &view->mounts.late,
              {view->counts, path_join(view->arena, top, path + 1), BIND_WRITABLE});
}

// A file under the manifest's root may be reached by two ways, if that is not the commands' root.
static void add_substitute(const struct view *view, const char *installed, const char *file,
                           struct diversion *diversion, struct arena *arena) {
  const char *real = path_join(arena, view->lineup->manifest->root, installed);
  const char *inside = *installed == '/' ? installed + 1 : path_inside(real, view->collage.root);
  struct spot spot;
  if (inside && path_format(spot.path, "/%s", inside) && collage_look(&view->collage, &spot))
    real = arena_text(arena, spot.real);
  vector_push(arena, &diversion->substitutes, {real, file});
}

static const char *mount_target(const struct view *view, const char *installed,
                                struct arena *arena) {
  return *installed == '/' ? mounts_target(&view->mounts, &view->collage, installed, arena)
                           : path_join(arena, view->lineup->manifest->root, installed);
}

struct sandbox view_sandbox(const struct view *view, const stand_in_vector *stand_ins,
                            struct arena *arena) {
  struct sandbox sandbox = view->scenery;
  if (sandbox.obstacle) {
    struct diversion *diversion = arena_new(arena, struct diversion);
    *diversion = (struct diversion){view->collage, .stage = sandbox.scratch,
                                    .opened = view->watched, .short_root = view->short_root};
    vector_each (stand_in, stand_ins)
      vector_each (name, &stand_in->candidate->installed)
        add_substitute(view, *name, stand_in->file, diversion, arena);
    vector_sort_by_text(&diversion->substitutes);
    sandbox.diversion = diversion;
    return sandbox;
  }
  vector_append(arena, &sandbox.bindings, view->mounts.early.items, view->mounts.early.count);
  vector_each (stand_in, stand_ins)
    vector_each (name, &stand_in->candidate->installed)
      vector_push(arena, &sandbox.bindings,
                  {stand_in->file, mount_target(view, *name, arena), BIND_READ_ONLY});
  vector_append(arena, &sandbox.bindings, view->mounts.late.items, view->mounts.late.count);
  return sandbox;
}

// The commands' new root is gone afterwards, so its paths are traced back to where they lead.
static void leave_new_root(const struct view *view, struct used_path *used) {
  const char *new_root = view->scenery.obstacle ? "/" : view->scenery.new_root;
  const char *inside = new_root ? path_inside(used->root, new_root) : NULL;
  if (!inside)
    return;
  const char *beside_manifest = *inside ? NULL : path_inside(used->path, INSIDE_FOLDER);
  used->root = beside_manifest ? "/" : path_join(view->arena, view->collage.root, inside);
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
  if (view->lineup->setting.guest && path_inside(used->root, view->collage.root))
    return false;
  // The folder for counts is another in each run.
  return !(view->outer_folder && path_inside(used->path, view->outer_folder)) &&
         !path_inside(used->path, INSIDE_COUNTS) &&
         !path_inside(used->path, view->lineup->premises->folder);
}
