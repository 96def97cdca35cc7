// How much each recorded build ran, so that a report can tell a batch's share of the whole.
#pragma once

#include "coordinator/profile/recording/recording.h"
#include "coordinator/report/recorded.h"

// A name that is the same in every part of a batch. It is the build-id, if there is one.
const char *recording_id(const struct recording *recording, struct arena *arena);

// Sets `unplaced_weight` for one file, once its recordings are weighed and faded by `factor`.
void weigh_unplaced_samples(struct profile *profile, double factor);
// The other way round, for a sum that is to be stored, since that keeps only `samples`.
void count_unplaced_samples_by_weight(struct profile *profile);

struct recorded take_census(const struct profile *profile, struct arena *arena);
