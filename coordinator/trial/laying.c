#include "coordinator/trial/laying.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/layer.h"
#include "coordinator/trial/view.h"

#define LAYER_PREFIX "files-"
#define STAMP_NAME "stamp"
#define CACHE_NAME "ld.so.cache"
// ldconfig keeps notes there, whatever it is told.
#define NOTES_FOLDER "/var/cache"

static bool goes_on(void *context, size_t index) {
  (void)index;
  return !is_cancelled(context);
}

static bool has_folder(const struct lineup *lineup, const char *path, struct spot *spot) {
  const struct collage collage = {lineup->setting.root, .layer = lineup->setting.layer};
  return collage_locate(&collage, "/", path, true, spot) && S_ISDIR(spot->status.st_mode);
}

// Leaves the cache among the view's counts.
static bool run_ldconfig(struct view *view, struct sandbox_result *result) {
  const char *command = "PATH=/usr/sbin:/sbin ldconfig -X -C \"$BFARM_PROFILE_DIR\"/" CACHE_NAME;
  struct spot notes;
  struct error ignored;
  if (has_folder(view->lineup, NOTES_FOLDER, &notes)) {
    view_cover(view, arena_text(view->arena, notes.path));
    command = "PATH=/usr/sbin:/sbin ldconfig -X -C " NOTES_FOLDER "/" CACHE_NAME;
  }
  struct sandbox sandbox = view_sandbox(view, &(stand_in_vector){0}, view->arena);
  vector_push(view->arena, &sandbox.commands, command);
  vector_push(view->arena, &sandbox.logs, "/dev/null");
  sandbox.folder = "/";
  sandbox.poll = goes_on;
  sandbox.context = view->lineup->workshop->messenger;
  return sandbox_run(&sandbox, result, &ignored);
}

// With a fixed time, the same cache on another night is no reason to train again.
static void lay_cache(const struct view *view, const struct spot *folder) {
  const char *made = path_join(view->arena, view->counts, CACHE_NAME);
  const char *laid = path_join(view->arena, view->lineup->setting.layer, folder->path + 1);
  struct error ignored;
  make_folder_like(laid, &folder->status, &ignored);
  utimensat(AT_FDCWD, made, (struct timespec[]){{0}, {0}}, 0);
  rename(made, path_join(view->arena, laid, CACHE_NAME));
}

// The loader searches only its built-in folders for a library that its cache lacks. A root with
// another C library has no ldconfig, and no use for one. False if nothing could be run at all.
static bool refresh_library_cache(struct lineup *lineup) {
  struct arena arena = {0};
  struct view view = {0};
  struct spot folder;
  struct sandbox_result result = {0};
  struct error ignored;
  bool ran = !has_folder(lineup, "/etc", &folder) ||
             (view_open(&view, lineup, &arena, &ignored) && run_ldconfig(&view, &result));
  if (result.passed)
    lay_cache(&view, &folder);
  view_close(&view);
  arena_release(&arena);
  return ran;
}

// A tree that had to be unpacked again has other files under the same name.
static struct digest make_key(const struct lineup *lineup, const text_vector *trees,
                              struct arena *arena) {
  struct witnesses key = {{.arena = arena}, {.arena = arena}};
  vector_each (tree, trees)
    witness(&key, WITNESS_VERSION, *tree);
  buffer_append(&key.facts, key.paths.data, key.paths.size);
  buffer_append(&key.facts, &lineup->workshop->own_build, sizeof(struct digest));
  buffer_text(&key.facts, lineup->setting.root);
  return digest_of(buffer_bytes(&key.facts));
}

static void adopt(struct lineup *lineup, const char *layer) {
  lineup->setting.layer = access(layer, F_OK) ? NULL : arena_text(lineup->workshop->arena, layer);
}

// A view may let others pass through `home`, but only commands learn the layer's name.
static bool lay_anew(struct lineup *lineup, const text_vector *trees, const char *home,
                     struct digest key, struct arena *arena, struct error *error) {
  struct layer layer = {path_join(arena, home, unique_name(arena, LAYER_PREFIX)),
                        .witnesses = {{.arena = arena}, {.arena = arena}}};
  const char *stamp = path_join(arena, home, STAMP_NAME);
  folder_remove(home);
  if (mkdir(home, S_IRWXU))
    return fail_errno(error, "cannot make the folder %s", home);
  if (!layer_make(lineup->setting.root, trees, &layer, error))
    return false;
  adopt(lineup, layer.folder);
  if (layer.has_new_libraries) {
    witness(&layer.witnesses, WITNESS_VERSION,
            path_join(arena, lineup->setting.root, "etc/" CACHE_NAME));
    if (!refresh_library_cache(lineup))
      return true;
  }
  witness_tree(&layer.witnesses, layer.folder);
  return witnesses_store(&layer.witnesses, key, stamp, error) &&
         (!chmod(stamp, S_IRUSR | S_IWUSR) ||
          fail_errno(error, "cannot set the mode of %s", stamp));
}

static bool take_kept(struct lineup *lineup, const char *home, struct digest key,
                      struct arena *arena) {
  text_vector names;
  if (lineup->retrain || !witnesses_agree(key, path_join(arena, home, STAMP_NAME)) ||
      !folder_list(arena, home, &names))
    return false;
  vector_each (name, &names)
    if (is_unique_name(*name, LAYER_PREFIX))
      adopt(lineup, path_join(arena, home, *name));
  return true;
}

bool lay_trees(struct lineup *lineup, const text_vector *trees, const char *home,
               struct error *error) {
  struct workshop *workshop = lineup->workshop;
  struct premises *premises = lineup->premises;
  if (!premises_open(premises, &workshop->workspace, workshop->arena, error))
    return false;
  struct arena arena = {0};
  if (premises->obstacle && is_closed_to_servers(path_folder(&arena, home)))
    home = path_join(&arena, premises->folder, unique_name(&arena, "root-"));
  struct digest key = make_key(lineup, trees, &arena);
  bool laid =
      take_kept(lineup, home, key, &arena) || lay_anew(lineup, trees, home, key, &arena, error);
  arena_release(&arena);
  return laid;
}
