// Content digests (XXH3), for telling files apart. They are not a defence against forgery.
#pragma once

#include "common/base/bytes.h"

struct digest {
  uint64_t low;
  uint64_t high;
};

struct digest digest_of(struct bytes bytes);
uint64_t hash_of(const void *data, size_t size, uint64_t seed);

// In hex, for the name of a file.
const char *digest_name(struct arena *arena, struct digest digest);

static inline bool digest_equal(struct digest a, struct digest b) {
  return a.low == b.low && a.high == b.high;
}
