// Gathers one image's counts from all the recordings that concern it.
#pragma once

#include "coordinator/profile/profiles.h"
#include "coordinator/profile/recording/recording.h"

// `used` gets the recordings that are about the image. Everything new lives in `arena`.
bool select_counts(const recording_vector *recordings, const struct profile_subject *subject,
                   struct arena *arena, struct image_profile *result, recording_vector *used,
                   struct error *error);
