#include "coordinator/trial/layer.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/table.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

struct laying {
  struct collage collage;
  struct table claimed; // The paths of files and links, whether or not they had to be laid.
  struct layer *layer;
  struct arena scratch;
  struct error *error;
};

bool make_folder_like(const char *path, const struct stat *model, struct error *error) {
  if (mkdir(path, S_IRWXU))
    return fail_errno(error, "cannot make the folder %s", path);
  if (!geteuid() && (model->st_uid || model->st_gid))
    (void)!chown(path, model->st_uid, model->st_gid);
  return !chmod(path, (model->st_mode & ALLPERMS) | S_IRWXU) ||
         fail_errno(error, "cannot set the mode of %s", path);
}

// Debug files are for the originals, and would only mislead a debugger.
static bool is_off_limits(const char *path) {
  static const char *const folders[] = {"/dev", "/proc",          "/sys",   "/run",
                                        "/tmp", "/usr/lib/debug", "/.bfarm"};
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    if (path_inside(path, folders[i]))
      return true;
  return false;
}

// An upgrade keeps a system's configuration and state.
static bool is_roots_own(const char *path) {
  return path_inside(path, "/etc") || path_inside(path, "/var");
}

static const char *in_layer(struct laying *laying, const char *path) {
  return path_join(&laying->scratch, laying->collage.layer, path + 1);
}

static void witness_root(struct laying *laying, enum witness_kind kind, const char *path) {
  witness(&laying->layer->witnesses, kind,
          path_join(&laying->scratch, laying->collage.root, path + 1));
}

// Repeats the root's folders in the layer, down to the one that holds `path`.
static bool make_way(struct laying *laying, const char *path) {
  const char *folder = path_folder(&laying->scratch, path);
  const char *model = path_join(&laying->scratch, laying->collage.root, folder + 1);
  const char *place = in_layer(laying, folder);
  struct stat status;
  if (!access(place, F_OK))
    return true;
  if (stat(model, &status))
    return fail_errno(laying->error, "cannot read %s", model);
  return (!folder[1] || make_way(laying, folder)) &&
         make_folder_like(place, &status, laying->error);
}

static bool is_installed(const char *source, const struct stat *status, const char *target,
                         const struct spot *spot, struct arena *scratch) {
  if ((status->st_mode ^ spot->status.st_mode) & (S_IFMT | S_IXUSR) ||
      status->st_size != spot->status.st_size)
    return false;
  const char *present = target ? path_read_link(scratch, spot->real) : NULL;
  return target ? present && !strcmp(target, present) : files_are_equal(source, spot->real);
}

// A link from /bin/tool to /usr/bin/tool, where both folders are one.
static bool leads_to_itself(struct laying *laying, const char *path, const char *target) {
  struct spot spot;
  const char *whole = path_join(&laying->scratch, path_folder(&laying->scratch, path), target);
  return collage_locate(&laying->collage, "/", whole, false, &spot) && !strcmp(spot.path, path);
}

static bool copy_file(const char *source, const struct stat *status, const char *place,
                      struct error *error) {
  int from = open(source, O_RDONLY | O_CLOEXEC);
  if (from < 0)
    return fail_errno(error, "cannot read %s", source);
  int to = open(place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
  bool copied = to < 0 ? fail_errno(error, "cannot make %s", place) : file_copy(from, to, error);
  if (to >= 0) {
    (void)!fchown(to, status->st_uid, status->st_gid);
    fchmod(to, status->st_mode & ACCESSPERMS);
    futimens(to, (struct timespec[]){status->st_mtim, status->st_mtim});
    close(to);
  }
  close(from);
  return copied;
}

static bool claim(struct laying *laying, const char *path) {
  uint64_t *claims = table_put(&laying->claimed, table_key_of(text_bytes(path), 0));
  return !(*claims)++;
}

static bool lay_file(struct laying *laying, const char *source, const struct stat *status,
                     const char *path) {
  struct spot spot;
  const char *target = S_ISLNK(status->st_mode) ? path_read_link(&laying->scratch, source) : NULL;
  witness_root(laying, is_roots_own(path) ? WITNESS_TYPE : WITNESS_VERSION, path);
  if ((target && leads_to_itself(laying, path, target)) || !path_format(spot.path, "%s", path) ||
      !collage_look(&laying->collage, &spot) || !claim(laying, path))
    return true;
  mode_t present = spot.status.st_mode;
  if (S_ISDIR(present) || (present && is_roots_own(path)) ||
      is_installed(source, status, target, &spot, &laying->scratch))
    return true;
  laying->layer->has_new_libraries |= !present && strstr(path, ".so");
  const char *place = in_layer(laying, path);
  if (!make_way(laying, path))
    return false;
  if (target)
    return !symlink(target, place) || fail_errno(laying->error, "cannot make %s", place);
  return !link(source, place) || copy_file(source, status, place, laying->error);
}

static bool lay_contents(struct laying *laying, const char *source, const char *folder);

// A link in a folder's place is followed, which is how /lib becomes /usr/lib.
static bool lay_folder(struct laying *laying, const char *source, const struct stat *status,
                       const char *path) {
  struct spot spot;
  bool is_found = collage_locate(&laying->collage, "/", path, true, &spot);
  bool is_link = !is_found || strcmp(path, spot.path) != 0;
  witness_root(laying, is_link ? WITNESS_VERSION : WITNESS_TYPE, path);
  if (!is_found || is_off_limits(spot.path))
    return true;
  if (is_link)
    witness_root(laying, WITNESS_TYPE, spot.path);
  if (S_ISDIR(spot.status.st_mode))
    return lay_contents(laying, source, spot.path);
  if (spot.status.st_mode && (spot.is_laid || is_roots_own(spot.path)))
    return true;
  bool laid = make_way(laying, spot.path) &&
              make_folder_like(in_layer(laying, spot.path), status, laying->error) &&
              lay_contents(laying, source, spot.path);
  // An empty one is for state, which a command may make for itself, and which then stays.
  if (path_inside(spot.path, "/var"))
    rmdir(in_layer(laying, spot.path));
  return laid;
}

static bool lay_contents(struct laying *laying, const char *source, const char *folder) {
  struct arena *scratch = &laying->scratch;
  text_vector names;
  bool laid =
      folder_list(scratch, source, &names) || fail_errno(laying->error, "cannot read %s", source);
  for (size_t i = 0; laid && i < names.count; i++) {
    const char *entry = path_join(scratch, source, names.items[i]);
    const char *path = path_join(scratch, folder, names.items[i]);
    struct stat status;
    if (lstat(entry, &status))
      return fail_errno(laying->error, "cannot read %s", entry);
    if (!is_off_limits(path))
      laid = (S_ISDIR(status.st_mode) ? lay_folder : lay_file)(laying, entry, &status, path);
  }
  return laid;
}

bool layer_make(const char *root, const text_vector *trees, struct layer *layer,
                struct error *error) {
  struct laying laying = {
      .collage = {root, .layer = layer->folder}, .layer = layer, .error = error};
  bool laid = true;
  vector_each (tree, trees) {
    laid = laid && lay_contents(&laying, *tree, "/");
    arena_release(&laying.scratch);
  }
  table_free(&laying.claimed);
  return laid || fail_within(error, "cannot lay the packages over %s", root);
}
