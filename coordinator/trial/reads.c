#include "coordinator/trial/reads.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/trial/tracer.h"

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

static void add_listing(struct buffer *key, const struct manifest *manifest, const char *folder) {
  text_vector names;
  buffer_uleb(key, folder_list(key->arena, folder, &names));
  vector_each (name, &names)
    if (!is_written_by_batch(manifest, path_join(key->arena, folder, *name)))
      buffer_text(key, *name);
}

static void add_file(struct buffer *key, const char *path, const struct stat *status,
                     bool is_read) {
  buffer_uleb(key, (uint64_t)status->st_size);
  buffer_uleb(key, modification_time(status));
  struct digest digest;
  struct error ignored;
  if (is_read && status->st_size <= LARGEST_DIGESTED && file_digest_at(path, &digest, &ignored))
    buffer_append(key, &digest, sizeof digest);
  else if (is_read)
    buffer_uleb(key, change_time(status));
}

// Covers where links lead, and that a file is absent.
static struct digest version_of(const struct used_path *used, const struct manifest *manifest) {
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  struct resolution found;
  if (!path_resolve(&arena, used->root, used->path, &found)) {
    buffer_sleb(&key, errno);
  } else if (!is_made_up(found.path)) {
    const char *path = path_join(&arena, used->root, found.path);
    buffer_text(&key, path);
    buffer_uleb(&key, found.status.st_mode);
    if (S_ISREG(found.status.st_mode))
      add_file(&key, path, &found.status, used->uses & USE_READ);
    else if (used->uses & USE_LIST)
      add_listing(&key, manifest, path);
  }
  struct digest version = digest_of(buffer_bytes(&key));
  arena_release(&arena);
  return version;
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
static const char *if_fresh(const struct reads *reads, const struct used_path *used,
                            struct arena *arena) {
  struct arena scratch = {0};
  struct resolution found;
  bool is_fresh = path_resolve(&scratch, used->root, used->path, &found) &&
                  S_ISREG(found.status.st_mode) && !is_made_up(found.path) &&
                  modification_time(&found.status) > reads->started_at &&
                  change_time(&found.status) > reads->started_at;
  const char *path = is_fresh ? path_join(arena, used->root, found.path) : NULL;
  arena_release(&scratch);
  return path;
}

// If someone else wrote to a file meanwhile, the commands may have read an earlier version.
static void look_for_meddling(struct reads *reads, struct arena *arena) {
  text_vector written = {0};
  text_vector read = {0};
  vector_each (used, &reads->paths) {
    const char *path = used->uses & (USE_READ | USE_WRITE) ? if_fresh(reads, used, arena) : NULL;
    if (path)
      vector_push(arena, used->uses & USE_WRITE ? &written : &read, path);
  }
  texts_sort(&written);
  vector_each (path, &read)
    if (!texts_contain(&written, *path))
      reads->doubt = arena_format(arena, "%s changed while it ran", *path);
}

// A socket is made by a call that is not traced, and holds nothing.
static bool find_file(const struct used_path *used, struct arena *arena, struct resolution *found) {
  return path_resolve(arena, used->root, used->path, found) && !is_made_up(found->path) &&
         !S_ISSOCK(found->status.st_mode);
}

static struct glimpse take_glimpse(const struct used_path *used, struct arena *arena) {
  struct glimpse glimpse = {.used = *used};
  struct arena scratch = {0};
  struct buffer key = {.arena = &scratch};
  struct resolution found;
  if (find_file(used, &scratch, &found)) {
    buffer_text(&key, found.path);
    uint64_t facts[] = {found.status.st_ino, (uint64_t)found.status.st_size,
                        modification_time(&found.status)};
    if (S_ISREG(found.status.st_mode))
      buffer_append(&key, facts, sizeof facts);
    if (used->uses & USE_LIST)
      folder_list(arena, path_join(&scratch, used->root, found.path), &glimpse.names);
  }
  glimpse.file = digest_of(buffer_bytes(&key));
  arena_release(&scratch);
  return glimpse;
}

void reads_add(struct reads *reads, struct used_path used, struct arena *arena) {
  if (is_made_up(used.path))
    return;
  vector_push(arena, &reads->paths, used);
  if (!(used.uses & USE_WRITE))
    vector_push(arena, &reads->glimpses, take_glimpse(&used, arena));
}

// Without their folders, which the commands may have renamed or removed since.
static text_vector names_written(const struct reads *reads, struct arena *arena) {
  text_vector names = {0};
  vector_each (used, &reads->paths) {
    if (!(used->uses & USE_WRITE))
      continue;
    text_vector components = path_components(arena, used->path);
    struct resolution found;
    if (components.count)
      vector_push(arena, &names, *vector_last(&components));
    if (find_file(used, arena, &found))
      vector_push(arena, &names, path_name(found.path));
  }
  texts_sort(&names);
  return names;
}

// Whether a file in the listed folder has come or gone, other than by the commands or the batch.
static bool has_stranger(const struct glimpse *with, const struct glimpse *without,
                         const text_vector *written, const struct manifest *manifest,
                         struct arena *arena) {
  vector_each (name, &with->names) {
    if (texts_contain(&without->names, *name) || texts_contain(written, *name))
      continue;
    const char *path = path_join(arena, with->used.path, *name);
    struct resolution found;
    bool is_socket =
        path_resolve(arena, with->used.root, path, &found) && S_ISSOCK(found.status.st_mode);
    if (!is_socket && !is_written_by_batch(manifest, path))
      return true;
  }
  return false;
}

static bool was_swapped(const struct glimpse *then, const text_vector *written,
                        const struct manifest *manifest, struct arena *arena) {
  struct glimpse now = take_glimpse(&then->used, arena);
  if (digest_equal(then->file, now.file))
    return has_stranger(then, &now, written, manifest, arena) ||
           has_stranger(&now, then, written, manifest, arena);
  text_vector components = path_components(arena, then->used.path);
  struct resolution found;
  return !(components.count && texts_contain(written, *vector_last(&components))) &&
         !(find_file(&then->used, arena, &found) && texts_contain(written, path_name(found.path)));
}

// A file's time does not show that someone removed it, or put an older one in its place, as dpkg
// and rsync do. Nor does it show a new file in a folder that had been listed.
static void look_for_swaps(struct reads *reads, const struct manifest *manifest,
                           struct arena *arena) {
  text_vector written = names_written(reads, arena);
  vector_each (glimpse, &reads->glimpses) {
    struct arena scratch = {0};
    if (!reads->doubt && was_swapped(glimpse, &written, manifest, &scratch))
      reads->doubt = arena_format(arena, "%s changed while it ran", glimpse->used.path);
    arena_release(&scratch);
  }
}

void reads_end(struct reads *reads, const struct manifest *manifest, struct arena *arena) {
  merge_uses(&reads->paths);
  size_t kept = 0;
  vector_each (used, &reads->paths)
    if (used->uses != USE_WRITE)
      used->version = version_of(used, manifest);
  look_for_meddling(reads, arena);
  look_for_swaps(reads, manifest, arena);
  vector_each (used, &reads->paths)
    if (used->uses != USE_WRITE)
      reads->paths.items[kept++] = *used;
  reads->paths.count = kept;
}

const struct used_path *first_changed(const used_path_vector *paths,
                                      const struct manifest *manifest) {
  vector_each (used, paths)
    if (!used->root || !used->path || !digest_equal(used->version, version_of(used, manifest)))
      return used;
  return NULL;
}
