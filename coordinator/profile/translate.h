// Leads a profile of one of bfarm's outputs back to the original, by the output's address map.
#pragma once

#include "common/model/address_map.h"
#include "coordinator/profile/recording/recording.h"

// `recording` is by the addresses of `output`. NULL if the map cannot be read.
struct recording *translate_recording(const struct recording *recording, const struct image *output,
                                      struct error *error);
