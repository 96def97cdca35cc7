#include "coordinator/profile/perf/files.h"

#define BUCKETS 16384

// The kernel adds this to the name of a file that was replaced while it was mapped.
#define DELETED " (deleted)"

static size_t length_of_name(const char *path) {
  size_t length = strlen(path);
  size_t mark = strlen(DELETED);
  return length > mark && !strcmp(path + length - mark, DELETED) ? length - mark : length;
}

uint32_t sampled_file_index(struct sampled_files *files, const char *path, struct bytes build_id) {
  if (!files->buckets)
    files->buckets = arena_new_array(&files->arena, uint32_t, BUCKETS);
  uint64_t hash = hash_of(path, strlen(path), hash_of(build_id.data, build_id.size, 0));
  uint32_t *bucket = &files->buckets[hash % BUCKETS];
  for (uint32_t link = *bucket; link; link = files->list.items[link - 1].next) {
    const struct sampled_file *file = &files->list.items[link - 1];
    if (!strcmp(file->path, path) && bytes_equal(file->build_id, build_id))
      return link - 1;
  }
  build_id.data = arena_copy(&files->arena, build_id.data, build_id.size);
  vector_push(&files->arena, &files->list,
              (struct sampled_file){
                  .path = arena_text(&files->arena, path), .build_id = build_id, .next = *bucket});
  *bucket = (uint32_t)files->list.count;
  return *bucket - 1;
}

void sampled_files_list_id(struct sampled_files *files, const char *path, struct bytes build_id) {
  uint32_t index = sampled_file_index(files, path, (struct bytes){0});
  build_id.data = arena_copy(&files->arena, build_id.data, build_id.size);
  files->list.items[index].listed_id = build_id;
}

static void finish_file(struct sampled_file *file, bool use_other_samples,
                        struct profile *profile) {
  const char *path =
      arena_format(&profile->arena, "%.*s", (int)length_of_name(file->path), file->path);
  struct recording *recording = recording_new(
      path, file->build_id.size ? file->build_id : file->listed_id, SPACE_FILE_OFFSETS);
  struct counts *counts = &recording->counts;
  tally_finish(&file->samples, &recording->arena, &counts->samples);
  tally_finish(&file->other_samples, &recording->arena,
               use_other_samples ? &counts->samples : NULL);
  tally_finish(&file->branches, &recording->arena, &counts->branches);
  tally_finish(&file->ranges, &recording->arena, &counts->ranges);
  recording->samples = file->sample_count;
  recording->plain_samples = count_vector_total(&counts->samples);
  recording->branches = file->branch_count;
  profile_add(profile, recording);
}

void sampled_files_finish(struct sampled_files *files, bool use_other_samples,
                          struct profile *profile) {
  vector_each (file, &files->list)
    if (file->sample_count || file->branches.used || file->ranges.used)
      finish_file(file, use_other_samples, profile);
  arena_release(&files->arena);
}
