// Opens each file of code as soon as perf tells that a process has mapped it, and holds it until
// the profile is written. Its path alone would not do: that may be a container's, and by the end of
// the recording the process may be gone, and the file replaced.
#pragma once

#include "coordinator/profile/builds.h"
#include "coordinator/profile/perf/perf_data.h"
#include "coordinator/record/roots.h"

struct wanted_file {
  // The latest mapping of it. If that has an inode, the file is known by this and not by build-id.
  struct announced_mapping mapping;
  struct bytes build_id;
  struct digest digest; // If it was opened, and has no build-id.
  int descriptor;       // Or -1.
  uint64_t opened_at;
  bool is_no_image;
  bool is_foreign;  // At its path lies a file that bfarm never opens, as a 32-bit one.
  bool has_samples; // As far as they have been placed.
};

struct keeper {
  struct arena arena;
  VECTOR(struct wanted_file) files; // A sampled file's tag is an index here, plus one.
  struct table by_mapping;          // The tags, by what mappings say of their files.
  struct table by_build;            // Those of the open files, by build-id or digest.
  struct table foreign;             // The builds of the foreign files, likewise.
  index_vector fresh;               // Those that are still to be looked for in all roots.
  index_vector held;
  size_t most_held;
  struct roots roots;
  const struct sampled_files *sampled; // While perf runs.
  uint32_t last_process;
  uint64_t tidied_at;
};

// `root` is one more tree to look in, or NULL. Raises the process's limit on open files.
void keeper_open(struct keeper *keeper, const char *root);
void keeper_close(struct keeper *keeper);

struct mapping_watcher keeper_watcher(struct keeper *keeper);
// To be called many times a second while perf runs.
void keeper_tick(void *context);
// For afterwards: whether its file was not opened because it is 32-bit or big-endian.
bool keeper_saw_foreign(const struct keeper *keeper, const struct recording *recording);
// For afterwards. Its paths serve this process and its children.
struct build_finder keeper_finder(struct keeper *keeper);
