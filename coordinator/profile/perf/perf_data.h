// perf.data, as `perf record` writes it to a file, a pipe or a folder, read in one pass.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/perf/files.h"
#include "coordinator/profile/perf/stream.h"

// Whether a file that starts like this is perf's, though perhaps of a kind that cannot be read.
bool is_perf_data(struct bytes start);

// Adds a recording, by file offsets, for each file that has samples. A recording that was cut short
// gives what it holds, and a warning. Messages leave the path out.
bool perf_data_read(const char *path, int descriptor, struct profile *profile, struct error *error);

// A mapping of code, as perf tells of it.
struct announced_mapping {
  uint32_t process;
  uint64_t start;
  uint64_t end;
  const char *path;
  // Either this, or the file's place on its device, or neither.
  struct bytes build_id;
  uint64_t device;
  uint64_t inode;
  uint64_t generation;
  bool is_listed; // It is older than the recording, so it comes from perf and not from the kernel.
};

// Says which file each mapping of a live recording is of, while that can still be found out.
struct mapping_watcher {
  // An index in `files`, or NO_INDEX for memory that is of no interest.
  uint32_t (*file_of)(void *context, const struct announced_mapping *mapping,
                      struct sampled_files *files);
  // The last chance to give the files their build-ids.
  void (*finish)(void *context, struct sampled_files *files);
  void *context;
};

// As perf_data_read(), for what `perf record -o -` is writing just now.
bool perf_data_follow(struct byte_source source, const struct mapping_watcher *watcher,
                      struct profile *profile, struct error *error);
