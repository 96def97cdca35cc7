#include "coordinator/profile/preview.h"

#include <limits.h>

#include "common/base/file.h"
#include "common/base/parallel.h"
#include "coordinator/files/guard.h"
#include "coordinator/files/path.h"
#include "coordinator/profile/perf/perf_data.h"
#include "coordinator/profile/perf/start_time.h"

struct previewer {
  profile_file_vector *files;
  pthread_mutex_t lock; // Over `arena`.
  struct arena *arena;
};

static void preview_stored(struct previewer *previewer, struct profile_file *file,
                           struct bytes bytes) {
  struct arena scratch = {0};
  struct stored_head head;
  struct error ignored;
  if (stored_read_head(bytes, &scratch, &head, &ignored) && head.time) {
    file->head = (struct stored_head){head.time, {.half_life = head.folding.half_life}};
    file->identity = upload_identity(file->path, bytes);
    pthread_mutex_lock(&previewer->lock);
    vector_append(previewer->arena, &file->head.folding.uploads, head.folding.uploads.items,
                  head.folding.uploads.count);
    pthread_mutex_unlock(&previewer->lock);
  }
  arena_release(&scratch);
}

static bool preview_file(void *context, size_t index, unsigned lane, struct error *error) {
  (void)lane;
  struct previewer *previewer = context;
  struct profile_file *file = &previewer->files->items[index];
  file->is_previewed = true;
  struct mapped_file mapped;
  if (!file_map(file->path, &mapped, error))
    return !is_mishap(error->cause) || fail_within(error, "%s", file->path);
  mapping_guard_begin();
  if (bytes_start_with(mapped.bytes, STORED_MAGIC))
    preview_stored(previewer, file, mapped.bytes);
  else if (is_perf_data(mapped.bytes))
    file->head.time = perf_start_time(mapped.descriptor);
  mapping_guard_end();
  file_unmap(&mapped);
  return true;
}

bool preview_files(profile_file_vector *files, unsigned threads, struct arena *arena,
                   struct error *error) {
  struct previewer previewer = {files, PTHREAD_MUTEX_INITIALIZER, arena};
  return parallel_run(threads,
                      &(struct parallel_work){files->count, &previewer, preview_file, NULL}, error);
}

struct ranked_file {
  uint64_t rank;
  uint32_t index;
};
typedef VECTOR(struct ranked_file) ranked_file_vector;

// A fold's own file comes before its backups, and an outer folder's before an inner one's.
static ranked_file_vector folded_files_by_rank(const profile_file_vector *files,
                                               struct arena *arena) {
  ranked_file_vector folded = {0};
  for (uint32_t i = 0; i < files->count; i++) {
    const char *path = files->items[i].path;
    bool is_renamed = strcmp(path_name(path), FOLDED_NAME) != 0;
    if (files->items[i].head.folding.uploads.count)
      vector_push(arena, &folded, {strlen(path) + (is_renamed ? PATH_MAX : 0), i});
  }
  vector_sort(&folded);
  return folded;
}

// `holders` leads from an upload's identity to the index of the folded file with it, plus one.
static const struct profile_file *holder_of(const profile_file_vector *files,
                                            const struct table *holders, uint64_t identity) {
  uint64_t place = table_get(holders, (struct table_key){identity, 0});
  return place ? &files->items[place - 1] : NULL;
}

// Counts cannot be taken out of a folded file, so it counts whole or not at all.
static const char *file_repeated_by(const struct profile_file *folded,
                                    const profile_file_vector *files, const struct table *holders) {
  const char *path = NULL;
  size_t shared = 0;
  vector_each (upload, &folded->head.folding.uploads) {
    const struct profile_file *holder = holder_of(files, holders, upload->identity);
    if (holder && strcmp(holder->path, folded->path) != 0) {
      path = holder->path;
      shared++;
    }
  }
  return 2 * shared >= folded->head.folding.uploads.count ? path : NULL;
}

static void mark_folded_in(profile_file_vector *files) {
  struct arena scratch = {0};
  struct table holders = {0};
  ranked_file_vector ranked = folded_files_by_rank(files, &scratch);
  vector_each (each, &ranked) {
    struct profile_file *folded = &files->items[each->index];
    bool is_held = holder_of(files, &holders, folded->identity);
    folded->repeats = is_held ? NULL : file_repeated_by(folded, files, &holders);
    if (!folded->repeats)
      vector_each (upload, &folded->head.folding.uploads)
        *table_put(&holders, (struct table_key){upload->identity, 0}) = each->index + 1;
  }
  vector_each (file, files)
    file->is_folded_in =
        file->head.time && file->identity && holder_of(files, &holders, file->identity);
  table_free(&holders);
  arena_release(&scratch);
}

struct calendar reckon_files(profile_file_vector *files, uint64_t half_life, struct arena *arena) {
  mark_folded_in(files);
  struct arena scratch = {0};
  address_vector times = {0};
  vector_each (file, files) {
    if (file->is_folded_in || file->repeats || !file->head.time)
      continue;
    if (!file->head.folding.uploads.count)
      vector_push(&scratch, &times, file->head.time);
    vector_each (upload, &file->head.folding.uploads)
      vector_push(&scratch, &times, upload->time);
  }
  struct calendar calendar = calendar_of(&times, half_life, arena);
  arena_release(&scratch);
  return calendar;
}

bool forget_unsound(profile_file_vector *files) {
  bool has_any = false;
  vector_each (file, files) {
    if (file->head.time && file->is_passed_over) {
      file->head = (struct stored_head){0};
      has_any = true;
    }
  }
  return has_any;
}
