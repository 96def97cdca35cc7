#include "coordinator/profile/load.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "common/base/parallel.h"
#include "common/profile/counts_file.h"
#include "coordinator/files/guard.h"
#include "coordinator/files/path.h"
#include "coordinator/profile/census.h"
#include "coordinator/profile/formats/bolt.h"
#include "coordinator/profile/perf/perf_data.h"
#include "coordinator/profile/recording/weights.h"

#define FIRST_LINES_SIZE 65536

struct loader {
  profile_file_vector *files;
  unsigned threads;     // For each file.
  pthread_mutex_t lock; // Over `profile`.
  struct profile *profile;
};

static bool is_counts_file(struct bytes start) {
  return bytes_start_with(start, COUNTS_MAGIC);
}

static bool is_stored_profile(struct bytes start) {
  return bytes_start_with(start, STORED_MAGIC);
}

static bool is_wide_text(struct bytes start) {
  return bytes_start_with(start, "\xff\xfe") || bytes_start_with(start, "\xfe\xff");
}

static bool read_counts_file(struct bytes bytes, unsigned threads, struct profile *profile,
                             struct error *error) {
  struct recording *recording = recording_new(NULL, (struct bytes){0}, SPACE_ADDRESSES);
  struct counts_file file;
  if (!counts_file_read(bytes, threads, &recording->arena, &file, error)) {
    recording_free(recording);
    return false;
  }
  vector_push(&recording->arena, &recording->paths, file.path);
  recording->build_id = file.build_id;
  recording->digest = file.digest;
  recording->counts = file.counts;
  recording->functions = file.functions;
  profile_add(profile, recording);
  return true;
}

static bool refuse_yaml(struct bytes bytes, struct profile *profile, struct error *error) {
  (void)bytes, (void)profile;
  return fail(error,
              "BOLT's YAML profiles count BOLT's own blocks, which bfarm cannot find; use the "
              "perf.data itself, or fdata from `perf2bolt --profile-format=fdata`");
}

static const struct format {
  const char *name;
  bool (*recognize)(struct bytes start);
  bool (*read)(struct bytes bytes, struct profile *profile, struct error *error);
} formats[] = {
    {"perf", is_perf_data, NULL},     // Streamed, and never mapped whole.
    {"counts", is_counts_file, NULL}, // Read on several threads.
    {"bfarm", is_stored_profile, stored_read},
    {"fdata", is_fdata, fdata_read},
    {"pre-aggregated", is_preaggregated, preaggregated_read},
    {"yaml", is_bolt_yaml, refuse_yaml},
};

static const struct format *format_of(struct bytes start) {
  for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
    if (format->recognize(start))
      return format;
  return NULL;
}

uint64_t upload_identity(const char *path, struct bytes content) {
  const char *name = path_name(path);
  return max_u64(hash_of(content.data, content.size, hash_of(name, strlen(name), 0)), 1);
}

enum profile_kind profile_kind_at(const char *path) {
  uint8_t start[FIRST_LINES_SIZE];
  int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0)
    return PROFILE_OTHER;
  ssize_t size = read(descriptor, start, sizeof start);
  close(descriptor);
  if (size < 0)
    return PROFILE_OTHER;
  const struct format *format = format_of((struct bytes){start, (size_t)size});
  if (!format)
    return PROFILE_NONE;
  return format->recognize == is_counts_file ? PROFILE_COUNTS : PROFILE_OTHER;
}

// `perf record --threads` writes a folder, in which DATA.N belong to DATA.
static bool is_thread_file(const char *path, struct arena *arena) {
  const char *name = path_name(path);
  const char *number = strncmp(name, "data.", strlen("data.")) ? "" : name + strlen("data.");
  return *number && !number[strspn(number, "0123456789")] &&
         !access(path_join(arena, path_folder(arena, path), "data"), R_OK);
}

static bool pass_over(struct profile_file *file, struct bytes start, struct profile *profile,
                      struct error *error) {
  file->is_image = image_kind_of(start) == IMAGE_LOADABLE;
  if (file->is_image || is_thread_file(file->path, &profile->arena))
    return true;
  const char *why = "it is no profile of a known kind: perf.data, counts, a stored profile, fdata "
                    "or pre-aggregated text";
  if (!start.size)
    why = "it is empty";
  else if (is_wide_text(start))
    why = "it is UTF-16 text; save it as UTF-8";
  if (!file->optional)
    return fail(error, "%s", why);
  file->is_passed_over = true;
  profile_warn(profile, "passed over: %s", why);
  return true;
}

static bool read_mapped(struct profile_file *file, const struct mapped_file *mapped,
                        unsigned threads, struct profile *profile, struct error *error) {
  struct bytes start = {mapped->bytes.data, min_u64(mapped->bytes.size, FIRST_LINES_SIZE)};
  const struct format *format = format_of(start);
  if (!format)
    return pass_over(file, start, profile, error);
  file->is_profile = true;
  file->format = format->name;
  if (format->recognize == is_counts_file)
    return read_counts_file(mapped->bytes, threads, profile, error);
  return format->read ? format->read(mapped->bytes, profile, error)
                      : perf_data_read(file->path, mapped->descriptor, profile, error);
}

static void label(struct profile *profile, const struct profile_file *file, uint32_t index) {
  vector_each (warning, &profile->warnings)
    *warning = arena_format(&profile->arena, "%s: %s", file->path, *warning);
  vector_each (each, &profile->recordings) {
    struct recording *recording = *each;
    vector_push(&recording->arena, &recording->files, file->group ? file->group - 1 : index);
    recording->weighing.is_dated = profile->time;
    recording_weigh(recording, file->weight);
    recording_fade(recording, WHOLE_FACTOR - file->fading);
  }
  weigh_unplaced_samples(profile, file->weight * (1 - (double)file->fading / WHOLE_FACTOR));
}

static bool check_whole(const struct profile_file *file, struct bytes content,
                        const struct profile *profile, struct error *error) {
  if (file->must_be_whole && profile->is_partial)
    return fail(error, "this perf.data is damaged or cut short");
  // A perf.data that was passed over as cut short has lost its time in the preview.
  bool has_other_time = profile->time != file->head.time && !profile->is_partial;
  bool has_other_bytes = file->identity && file->identity != upload_identity(file->path, content);
  if (file->is_previewed && (has_other_time || has_other_bytes))
    return fail(error, "it changed while bfarm was reading it");
  return true;
}

static bool read_file(struct profile_file *file, unsigned threads, struct profile *profile,
                      struct error *error) {
  struct mapped_file mapped;
  if (!file_map(file->path, &mapped, error))
    return false;
  mapping_guard_begin();
  bool done = read_mapped(file, &mapped, threads, profile, error) &&
              check_whole(file, mapped.bytes, profile, error);
  mapping_guard_end();
  file_unmap(&mapped);
  return done;
}

// The machine's trouble says nothing about a file, and would give another result on each run.
static bool forgive(struct profile_file *file, struct profile *own, const struct error *error) {
  if (!file->origin || is_mishap(error->cause))
    return false;
  profile_free(own);
  file->is_profile = false;
  file->is_passed_over = true;
  if (error->cause != ENOENT)
    profile_warn(own, "passed over: %s", error->text);
  return true;
}

// Each lane may hold some 100 MB of a large recording at a time.
static bool load_file(void *context, size_t index, unsigned lane, struct error *error) {
  (void)lane;
  struct loader *loader = context;
  struct profile_file *file = &loader->files->items[index];
  file->is_profile = file->is_passed_over = false;
  if (file->is_folded_in || file->repeats)
    return true;
  struct profile own = {0};
  bool done = read_file(file, loader->threads, &own, error) || forgive(file, &own, error);
  label(&own, file, (uint32_t)index);
  pthread_mutex_lock(&loader->lock);
  profile_absorb(loader->profile, &own);
  pthread_mutex_unlock(&loader->lock);
  return done || fail_within(error, "%s", file->path);
}

bool load_profiles(profile_file_vector *files, unsigned threads, struct profile *profile,
                   struct error *error) {
  struct loader loader = {files, (unsigned)(threads / max_u64(files->count, 1)),
                          PTHREAD_MUTEX_INITIALIZER, profile};
  const struct parallel_work work = {files->count, &loader, load_file, NULL};
  bool loaded = parallel_run(threads, &work, error);
  profile_settle(profile);
  return loaded;
}
