#include "coordinator/trial/reads.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "coordinator/files/collage.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/trial/divert/calls.h"

enum {
  LARGEST_DIGESTED = 32 << 20, // A larger file is known by its time of change.
};

RECORD_TYPE(used_path, TEXT_FIELD(used_path, root), TEXT_FIELD(used_path, path),
            UNSIGNED_FIELD(used_path, uses), PLAIN_FIELD(used_path, version));

void reads_begin(struct reads *reads) {
  struct stat now = {0};
  clock_gettime(CLOCK_REALTIME, &now.st_mtim);
  *reads = (struct reads){.started_at = modification_time(&now)};
}

// What the kernel makes up is different each time.
static bool is_made_up(const char *path) {
  path += strspn(path, "/");
  return path_inside(path, "proc") || path_inside(path, "sys") ||
         (path_inside(path, "dev") && !path_inside(path, "dev/shm"));
}

// These appear only after the first training, and should not call for a second.
static bool is_written_by_batch(const struct manifest *manifest, const char *path) {
  const char *dot = strrchr(path_name(manifest->report), '.');
  size_t stem = dot ? (size_t)(dot - manifest->report) : strlen(manifest->report);
  return !strcmp(path, manifest->debug_output) || !strcmp(path, manifest->cache) ||
         !strcmp(path, manifest->report) ||
         (!strncmp(path, manifest->report, stem) &&
          bytes_start_with(text_bytes(path + stem), ".part-"));
}

// A used path, as the commands see it.
struct lookup {
  struct collage collage;
  struct spot spot;
};

// False with errno set if nothing is there.
static bool look_up(const struct lineup *lineup, const struct used_path *used, const char *path,
                    struct lookup *found) {
  const struct setting *setting = &lineup->setting;
  const char *inside = setting->layer ? path_inside(used->root, setting->root) : NULL;
  char top[PATH_MAX];
  found->collage = (struct collage){inside ? setting->root : used->root,
                                    .layer = inside ? setting->layer : NULL};
  found->spot.met_layer = false;
  if (!path_format(top, "/%s", inside ? inside : "") ||
      !collage_locate(&found->collage, top, path, true, &found->spot))
    return false;
  errno = ENOENT;
  return found->spot.status.st_mode || found->spot.is_in_proc;
}

static text_vector names_at(struct lookup *found, struct arena *arena) {
  text_vector names = {0};
  text_vector laid = {0};
  folder_list(arena, found->spot.real, &names);
  if (found->collage.layer &&
      folder_list(arena, path_join(arena, found->collage.layer, found->spot.path + 1), &laid))
    found->spot.met_layer = true;
  vector_append(arena, &names, laid.items, laid.count);
  texts_sort(&names);
  return names;
}

static void add_listing(struct buffer *key, const struct manifest *manifest, struct lookup *found) {
  text_vector names = names_at(found, key->arena);
  vector_each (name, &names)
    if (!is_written_by_batch(manifest, path_join(key->arena, found->spot.real, *name)))
      buffer_text(key, *name);
}

// A laid file is linked anew each night, which changes it.
static void add_file(struct buffer *key, const struct spot *spot, bool is_read) {
  const struct stat *status = &spot->status;
  buffer_uleb(key, (uint64_t)status->st_size);
  buffer_uleb(key, modification_time(status));
  struct digest digest;
  struct error ignored;
  if (is_read && (status->st_size <= LARGEST_DIGESTED || spot->is_laid) &&
      file_digest_at(spot->real, &digest, &ignored))
    buffer_append(key, &digest, sizeof digest);
  else if (is_read)
    buffer_uleb(key, change_time(status));
}

// Covers where links lead, and that a file is absent.
static void take_version(struct used_path *used, const struct lineup *lineup) {
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  struct lookup found;
  if (!look_up(lineup, used, used->path, &found)) {
    buffer_sleb(&key, errno);
  } else if (!is_made_up(found.spot.path)) {
    buffer_text(&key, path_join(&arena, found.collage.root, found.spot.path + 1));
    buffer_uleb(&key, found.spot.status.st_mode);
    if (S_ISREG(found.spot.status.st_mode))
      add_file(&key, &found.spot, used->uses & USE_READ);
    else if (used->uses & USE_LIST)
      add_listing(&key, lineup->manifest, &found);
  }
  used->version = digest_of(buffer_bytes(&key));
  used->uses |= found.spot.met_layer ? USED_LAYER : 0;
  arena_release(&arena);
}

static int compare_paths(const void *left, const void *right) {
  const struct used_path *a = left;
  const struct used_path *b = right;
  int order = strcmp(a->root, b->root);
  return order ? order : strcmp(a->path, b->path);
}

static void merge_uses(used_path_vector *paths) {
  if (paths->count)
    qsort(paths->items, paths->count, sizeof *paths->items, compare_paths);
  size_t kept = 0;
  vector_each (used, paths) {
    if (kept && !compare_paths(used, &paths->items[kept - 1]))
      paths->items[kept - 1].uses |= used->uses;
    else
      paths->items[kept++] = *used;
  }
  paths->count = kept;
}

// The real path, if the file was written after the commands started.
static const char *if_fresh(const struct reads *reads, const struct lineup *lineup,
                            const struct used_path *used, struct arena *arena) {
  struct lookup found;
  const struct stat *status = &found.spot.status;
  bool is_fresh = look_up(lineup, used, used->path, &found) && S_ISREG(status->st_mode) &&
                  !is_made_up(found.spot.path) && modification_time(status) > reads->started_at &&
                  change_time(status) > reads->started_at;
  return is_fresh ? arena_text(arena, found.spot.real) : NULL;
}

// If someone else wrote to a file meanwhile, the commands may have read an earlier version.
static void look_for_meddling(struct reads *reads, const struct lineup *lineup,
                              struct arena *arena) {
  text_vector written = {0};
  text_vector read = {0};
  vector_each (used, &reads->paths) {
    const char *path =
        used->uses & (USE_READ | USE_WRITE) ? if_fresh(reads, lineup, used, arena) : NULL;
    if (path)
      vector_push(arena, used->uses & USE_WRITE ? &written : &read, path);
  }
  texts_sort(&written);
  vector_each (path, &read)
    if (!texts_contain(&written, *path))
      reads->doubt = arena_format(arena, "%s changed while it ran", *path);
}

// A socket is made by a call that is not traced, and holds nothing.
static bool find_file(const struct lineup *lineup, const struct used_path *used,
                      struct lookup *found) {
  return look_up(lineup, used, used->path, found) && !is_made_up(found->spot.path) &&
         !S_ISSOCK(found->spot.status.st_mode);
}

static struct glimpse take_glimpse(const struct lineup *lineup, const struct used_path *used,
                                   struct arena *arena) {
  struct glimpse glimpse = {.used = *used};
  struct arena scratch = {0};
  struct buffer key = {.arena = &scratch};
  struct lookup found;
  if (find_file(lineup, used, &found)) {
    const struct stat *status = &found.spot.status;
    buffer_text(&key, found.spot.path);
    uint64_t facts[] = {status->st_ino, (uint64_t)status->st_size, modification_time(status)};
    if (S_ISREG(status->st_mode))
      buffer_append(&key, facts, sizeof facts);
    if (used->uses & USE_LIST)
      glimpse.names = names_at(&found, arena);
  }
  glimpse.file = digest_of(buffer_bytes(&key));
  arena_release(&scratch);
  return glimpse;
}

void reads_add(struct reads *reads, const struct lineup *lineup, struct used_path used,
               struct arena *arena) {
  if (is_made_up(used.path))
    return;
  vector_push(arena, &reads->paths, used);
  if (!(used.uses & USE_WRITE))
    vector_push(arena, &reads->glimpses, take_glimpse(lineup, &used, arena));
}

// Without their folders, which the commands may have renamed or removed since.
static text_vector names_written(const struct reads *reads, const struct lineup *lineup,
                                 struct arena *arena) {
  text_vector names = {0};
  vector_each (used, &reads->paths) {
    if (!(used->uses & USE_WRITE))
      continue;
    text_vector components = path_components(arena, used->path);
    struct lookup found;
    if (components.count)
      vector_push(arena, &names, *vector_last(&components));
    if (find_file(lineup, used, &found))
      vector_push(arena, &names, arena_text(arena, path_name(found.spot.path)));
  }
  texts_sort(&names);
  return names;
}

// Whether a file in the listed folder has come or gone, other than by the commands or the batch.
static bool has_stranger(const struct glimpse *with, const struct glimpse *without,
                         const text_vector *written, const struct lineup *lineup,
                         struct arena *arena) {
  vector_each (name, &with->names) {
    if (texts_contain(&without->names, *name) || texts_contain(written, *name))
      continue;
    const char *path = path_join(arena, with->used.path, *name);
    struct lookup found;
    bool is_socket =
        look_up(lineup, &with->used, path, &found) && S_ISSOCK(found.spot.status.st_mode);
    if (!is_socket && !is_written_by_batch(lineup->manifest, path))
      return true;
  }
  return false;
}

static bool was_swapped(const struct glimpse *then, const text_vector *written,
                        const struct lineup *lineup, struct arena *arena) {
  struct glimpse now = take_glimpse(lineup, &then->used, arena);
  if (digest_equal(then->file, now.file))
    return has_stranger(then, &now, written, lineup, arena) ||
           has_stranger(&now, then, written, lineup, arena);
  text_vector components = path_components(arena, then->used.path);
  struct lookup found;
  return !(components.count && texts_contain(written, *vector_last(&components))) &&
         !(find_file(lineup, &then->used, &found) &&
           texts_contain(written, path_name(found.spot.path)));
}

// A file's time does not show that someone removed it, or put an older one in its place, as dpkg
// and rsync do. Nor does it show a new file in a folder that had been listed.
static void look_for_swaps(struct reads *reads, const struct lineup *lineup, struct arena *arena) {
  text_vector written = names_written(reads, lineup, arena);
  vector_each (glimpse, &reads->glimpses) {
    struct arena scratch = {0};
    if (!reads->doubt && was_swapped(glimpse, &written, lineup, &scratch))
      reads->doubt = arena_format(arena, "%s changed while it ran", glimpse->used.path);
    arena_release(&scratch);
  }
}

void reads_end(struct reads *reads, const struct lineup *lineup, struct arena *arena) {
  merge_uses(&reads->paths);
  size_t kept = 0;
  vector_each (used, &reads->paths)
    if (used->uses != USE_WRITE)
      take_version(used, lineup);
  look_for_meddling(reads, lineup, arena);
  look_for_swaps(reads, lineup, arena);
  vector_each (used, &reads->paths)
    if (used->uses != USE_WRITE)
      reads->paths.items[kept++] = *used;
  reads->paths.count = kept;
}

const struct used_path *first_changed(const used_path_vector *paths, const struct lineup *lineup) {
  vector_each (used, paths) {
    struct used_path now = *used;
    if (!used->root || !used->path)
      return used;
    take_version(&now, lineup);
    if (!digest_equal(used->version, now.version))
      return used;
  }
  return NULL;
}
