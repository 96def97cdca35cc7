// Finds the builds that profiles were recorded on among the files of the batch's packages, and of
// the packages that earlier runs have left in its output.
#pragma once

#include "coordinator/batch/state.h"
#include "coordinator/profile/builds.h"

// Start one with `batch` set, once the packages are unpacked.
struct packed_builds {
  struct batch *batch;
  struct arena arena;
  bool is_listed;
  text_vector files;
  struct table by_build_id; // An index in `files`, plus one.
  VECTOR(struct earlier_output) outputs;
  index_vector strangers; // Those of `outputs` whose inputs are not in the pool any more.
  VECTOR(index_vector) groups;
  struct table by_name; // By an image's name: the group of outputs that have one, plus one.
};

// An output is unpacked only when a build is missed that it may hold. The files last as long as the
// batch.
struct build_finder packed_builds_finder(struct packed_builds *builds);
void packed_builds_free(struct packed_builds *builds);
