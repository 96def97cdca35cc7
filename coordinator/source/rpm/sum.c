#include "coordinator/source/rpm/sum.h"

#include <stdlib.h>

#include "common/base/file.h"
#include "coordinator/source/package/extract.h"

bool sum_is_available(int algorithm) {
  struct sum sum = sum_begin(algorithm);
  return sum.context && !rpmDigestFinal(sum.context, NULL, NULL, 0);
}

struct sum sum_begin(int algorithm) {
  return (struct sum){rpmDigestInit(algorithm, RPMDIGEST_NONE)};
}

void sum_add(struct sum *sum, struct bytes bytes) {
  if (sum->context && bytes.size)
    rpmDigestUpdate(sum->context, bytes.data, bytes.size);
}

bool sum_add_stretch(struct sum *sum, int descriptor, uint64_t start, uint64_t end,
                     struct error *error) {
  uint8_t room[PACKAGE_BLOCK_SIZE];
  for (uint64_t offset = start; sum->context && offset < end; offset += sizeof room) {
    size_t size = min_u64(end - offset, sizeof room);
    if (!read_exactly(descriptor, offset, room, size, error))
      return false;
    sum_add(sum, (struct bytes){room, size});
  }
  return true;
}

struct bytes sum_end(struct sum *sum, struct arena *arena) {
  void *data = NULL;
  size_t size = 0;
  if (sum->context)
    rpmDigestFinal(sum->context, &data, &size, 0);
  sum->context = NULL;
  struct bytes bytes = data ? bytes_copy(arena, (struct bytes){data, size}) : (struct bytes){0};
  free(data);
  return bytes;
}

const char *sum_end_hex(struct sum *sum, struct arena *arena) {
  return bytes_to_hex(arena, sum_end(sum, arena));
}

const char *sum_hex(int algorithm, struct bytes bytes, struct arena *arena) {
  struct sum sum = sum_begin(algorithm);
  sum_add(&sum, bytes);
  return sum_end_hex(&sum, arena);
}
