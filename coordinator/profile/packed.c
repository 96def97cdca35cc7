#include "coordinator/profile/packed.h"

RECORD_TYPE(image_profile, RECORD_FIELD(image_profile, counts, counts_type),
            PLAIN_FIELD(image_profile, digest), TEXT_FIELD(image_profile, kind),
            UNSIGNED_FIELD(image_profile, samples), UNSIGNED_FIELD(image_profile, branches),
            UNSIGNED_FIELD(image_profile, stale), UNSIGNED_FIELD(image_profile, translated),
            UNSIGNED_FIELD(image_profile, matched));

// Sealed, as damaged counts would be cached under the sound ones' key.
struct bytes image_profile_pack(const struct image_profile *profile, struct arena *arena) {
  struct buffer packed = {.arena = arena};
  record_pack_sealed(&image_profile_type, profile, &packed);
  return buffer_bytes(&packed);
}

bool image_profile_unpack(struct bytes packed, struct arena *arena, struct image_profile *profile) {
  *profile = (struct image_profile){0};
  return record_unpack_sealed(&image_profile_type, packed, arena, profile);
}
