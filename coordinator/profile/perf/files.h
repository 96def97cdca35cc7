// The files that a recording's processes mapped, and the samples that fell in each.
#pragma once

#include "common/base/table.h"
#include "coordinator/profile/recording/recording.h"

struct sampled_file {
  const char *path;
  struct bytes build_id;  // From the mapping itself.
  struct bytes listed_id; // From the table of build-ids, which knows files by path.
  struct digest digest;   // Or zero. Only the watcher of a live recording sets it.
  uint32_t tag;           // That watcher's number for the file.
  uint64_t sample_count;
  uint64_t branch_count;
  // How often each pair of offsets came, as in struct counts. Memory follows the distinct pairs.
  struct table samples;
  struct table other_samples; // Of events that do not measure time.
  struct table branches;
  struct table ranges;
};

// A zeroed table is empty.
struct sampled_files {
  struct arena arena;
  VECTOR(struct sampled_file) list;
  struct table indices; // By path and build-id: the index in `list`, plus one.
};

// Without the mark that the kernel adds to the name of a file that has been replaced or deleted.
size_t length_of_name(const char *path);

// Adds it if it is new.
uint32_t sampled_file_index(struct sampled_files *files, const char *path, struct bytes build_id);
// The same for a file whose build-id may be learnt later. `tag` is not zero.
uint32_t sampled_file_tagged(struct sampled_files *files, const char *path, uint32_t tag);
void sampled_files_list_id(struct sampled_files *files, const char *path, struct bytes build_id);

// Adds a recording for each file that has samples, and frees the table.
void sampled_files_finish(struct sampled_files *files, bool use_other_samples,
                          struct profile *profile);
