#include "common/base/digest.h"

#include <xxhash.h>

_Static_assert(XXH_VERSION_NUMBER >= 800, "before xxHash 0.8, XXH3 gave other digests");

struct digest digest_of(struct bytes bytes) {
  XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
  return (struct digest){hash.low64, hash.high64};
}

uint64_t hash_of(const void *data, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(data, size, seed);
}

const char *digest_name(struct arena *arena, struct digest digest) {
  return bytes_to_hex(arena, (struct bytes){(const uint8_t *)&digest, sizeof digest});
}
