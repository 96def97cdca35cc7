#include "coordinator/profile/perf/files.h"

// The kernel adds this to the name of a file that was replaced while it was mapped.
#define DELETED " (deleted)"

size_t length_of_name(const char *path) {
  size_t length = strlen(path);
  size_t mark = strlen(DELETED);
  return length > mark && !strcmp(path + length - mark, DELETED) ? length - mark : length;
}

static uint32_t index_of(struct sampled_files *files, const char *path, struct bytes build_id,
                         uint32_t tag) {
  uint64_t *place =
      table_put(&files->indices, table_key_of(build_id, hash_of(path, strlen(path), tag)));
  if (!*place) {
    build_id = bytes_copy(&files->arena, build_id);
    vector_push(&files->arena, &files->list,
                {.path = arena_text(&files->arena, path), .build_id = build_id, .tag = tag});
    *place = files->list.count;
  }
  return (uint32_t)*place - 1;
}

uint32_t sampled_file_index(struct sampled_files *files, const char *path, struct bytes build_id) {
  return index_of(files, path, build_id, 0);
}

uint32_t sampled_file_tagged(struct sampled_files *files, const char *path, uint32_t tag) {
  return index_of(files, path, (struct bytes){0}, tag);
}

void sampled_files_list_id(struct sampled_files *files, const char *path, struct bytes build_id) {
  uint32_t index = sampled_file_index(files, path, (struct bytes){0});
  files->list.items[index].listed_id = bytes_copy(&files->arena, build_id);
}

static void move_counts(struct table *pairs, struct arena *arena, count_vector *counts) {
  table_entry_vector entries = table_sort(pairs);
  vector_reserve(arena, counts, entries.count);
  vector_each (entry, &entries)
    vector_push(arena, counts, {entry->key.first, entry->key.second, entry->value});
  table_free(pairs);
}

static void finish_file(struct sampled_file *file, bool use_other_samples,
                        struct profile *profile) {
  const char *path =
      arena_format(&profile->arena, "%.*s", (int)length_of_name(file->path), file->path);
  struct recording *recording = recording_new(
      path, file->build_id.size ? file->build_id : file->listed_id, SPACE_FILE_OFFSETS);
  struct counts *counts = &recording->counts;
  move_counts(&file->samples, &recording->arena, &counts->samples);
  if (use_other_samples)
    move_counts(&file->other_samples, &recording->arena, &counts->samples);
  table_free(&file->other_samples);
  move_counts(&file->branches, &recording->arena, &counts->branches);
  move_counts(&file->ranges, &recording->arena, &counts->ranges);
  recording->digest = file->digest;
  recording->samples = file->sample_count;
  recording->plain_samples = count_vector_total(&counts->samples);
  recording->branches = file->branch_count;
  profile_add(profile, recording);
}

void sampled_files_finish(struct sampled_files *files, bool use_other_samples,
                          struct profile *profile) {
  vector_each (file, &files->list)
    if (file->sample_count || file->branches.count || file->ranges.count)
      finish_file(file, use_other_samples, profile);
  table_free(&files->indices);
  arena_release(&files->arena);
}
