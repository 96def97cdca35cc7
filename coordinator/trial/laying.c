#include "coordinator/trial/laying.h"

#include <fcntl.h>
#include <stdio.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/layer.h"
#include "coordinator/trial/view.h"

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
static bool run_ldconfig(struct view *view) {
  const char *command = "PATH=/usr/sbin:/sbin ldconfig -X -C \"$BFARM_PROFILE_DIR\"/" CACHE_NAME;
  struct spot notes;
  struct sandbox_result result;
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
  return sandbox_run(&sandbox, &result, &ignored) && result.passed;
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
// another C library has no such cache, and no use for one.
static void refresh_library_cache(struct lineup *lineup) {
  struct arena arena = {0};
  struct view view = {0};
  struct spot folder;
  struct error ignored;
  if (has_folder(lineup, "/etc", &folder) && view_open(&view, lineup, &arena, &ignored) &&
      run_ldconfig(&view))
    lay_cache(&view, &folder);
  view_close(&view);
  arena_release(&arena);
}

bool lay_trees(struct lineup *lineup, const text_vector *trees, struct error *error) {
  struct workshop *workshop = lineup->workshop;
  struct layer layer;
  if (!premises_open(lineup->premises, &workshop->workspace, workshop->arena, error) ||
      !layer_make(lineup->setting.root, trees, lineup->premises->folder, workshop->arena, &layer,
                  error))
    return false;
  lineup->setting.layer = layer.folder;
  if (layer.has_new_libraries)
    refresh_library_cache(lineup);
  return true;
}
