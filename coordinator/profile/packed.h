// An image's profile as bytes, from which the same variant can be made on another night.
#pragma once

#include "coordinator/profile/profiles.h"

// Leaves out the warnings, which are about the files that it came from.
struct bytes image_profile_pack(const struct image_profile *profile, struct arena *arena);
// False if the bytes are damaged, or there are none.
bool image_profile_unpack(struct bytes packed, struct arena *arena, struct image_profile *profile);
