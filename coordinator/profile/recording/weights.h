// Weights and fading. Each file is scaled by itself, in integers, and the results are added
// exactly. So a sum depends neither on the order of its files nor on the machine.
#pragma once

#include "coordinator/profile/recording/recording.h"

#define LEAST_WEIGHT 0.000001
#define GREATEST_WEIGHT 1000000
// After so many half-lives, what was seen just once is forgotten.
#define HALF_LIVES_TO_FADE_AWAY 12

// 2 to the power of -`age` / `half_life`, of WHOLE_FACTOR. Whole if `half_life` is zero.
uint64_t fading_factor(uint64_t age, uint64_t half_life);

// A weight says how much a recording matters, and not how sure it is.
void recording_weigh(struct recording *recording, double weight);
void recording_fade(struct recording *recording, uint64_t factor);

// Removes the records that have faded away, and the functions and recordings that are left without
// any. The profile is settled, and stays so.
void profile_drop_faded(struct profile *profile);

// Of `plain_samples`, how many of equal weight would say as much as they do once faded.
double effective_samples(uint64_t plain_samples, const struct weighing *weighing);

// For formats that have no fractions. If rounding would blur the counts, they are scaled up first.
void counts_round(struct counts *counts);
