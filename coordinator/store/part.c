#include "coordinator/store/part.h"

#include <inttypes.h>

#include "common/base/digest.h"

uint64_t part_index_of(const char *path, uint64_t count) {
  return hash_of(path, strlen(path), 0) % count + 1;
}

bool part_owns(struct part part, const char *path) {
  return part_index_of(path, part.count) == part.index;
}

const char *part_suffix(struct part part, struct arena *arena) {
  return part.count > 1
             ? arena_format(arena, ".part-%" PRIu64 "-of-%" PRIu64, part.index, part.count)
             : "";
}
