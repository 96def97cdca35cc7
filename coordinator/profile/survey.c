#include "coordinator/profile/survey.h"

#include "common/base/file.h"
#include "common/base/parallel.h"
#include "coordinator/files/guard.h"
#include "coordinator/profile/perf/perf_data.h"
#include "coordinator/profile/perf/start_time.h"

struct surveyor {
  profile_file_vector *files;
  pthread_mutex_t lock; // Over `arena`.
  struct arena *arena;
};

static void survey_stored(struct surveyor *surveyor, struct profile_file *file,
                          struct bytes bytes) {
  struct arena scratch = {0};
  struct stored_head head;
  struct error ignored;
  if (stored_read_head(bytes, &scratch, &head, &ignored) && head.time) {
    file->head = (struct stored_head){head.time, {.half_life = head.folding.half_life}};
    file->identity = upload_identity(file->path, bytes);
    pthread_mutex_lock(&surveyor->lock);
    vector_append(surveyor->arena, &file->head.folding.uploads, head.folding.uploads.items,
                  head.folding.uploads.count);
    pthread_mutex_unlock(&surveyor->lock);
  }
  arena_release(&scratch);
}

static bool survey_file(void *context, size_t index, unsigned lane, struct error *error) {
  (void)lane;
  struct surveyor *surveyor = context;
  struct profile_file *file = &surveyor->files->items[index];
  file->is_surveyed = true;
  struct mapped_file mapped;
  if (!file_map(file->path, &mapped, error))
    return !is_mishap(error->cause) || fail_within(error, "%s", file->path);
  mapping_guard_begin();
  if (bytes_start_with(mapped.bytes, STORED_MAGIC))
    survey_stored(surveyor, file, mapped.bytes);
  else if (is_perf_data(mapped.bytes))
    file->head.time = perf_start_time(mapped.descriptor);
  mapping_guard_end();
  file_unmap(&mapped);
  return true;
}

bool survey_files(profile_file_vector *files, unsigned threads, struct arena *arena,
                  struct error *error) {
  struct surveyor surveyor = {files, PTHREAD_MUTEX_INITIALIZER, arena};
  return parallel_run(threads, &(struct parallel_work){files->count, &surveyor, survey_file, NULL},
                      error);
}

static void mark_folded_in(profile_file_vector *files) {
  struct arena scratch = {0};
  address_vector identities = {0};
  vector_each (file, files)
    vector_each (upload, &file->head.folding.uploads)
      vector_push(&scratch, &identities, upload->identity);
  vector_sort(&identities);
  vector_each (file, files)
    file->is_folded_in =
        file->head.time && file->identity && vector_find(&identities, file->identity);
  arena_release(&scratch);
}

struct calendar reckon_files(profile_file_vector *files, uint64_t half_life, struct arena *arena) {
  mark_folded_in(files);
  struct arena scratch = {0};
  address_vector times = {0};
  vector_each (file, files) {
    if (file->is_folded_in || !file->head.time)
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
