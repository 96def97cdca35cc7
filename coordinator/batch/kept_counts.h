// No two nights' profiles are equal, and other counts give other bytes. So a repository keeps the
// counts that each release was made from, and makes the package from them again until a new profile
// is clearly better. The same counts give the same bytes, which are then not released again.
#pragma once

#include "coordinator/batch/package.h"

// After the variants are made from tonight's counts: remakes those for which the kept ones will do.
void recall_counts(struct batch *batch);

// For a package that has been released. Without them, its next release merely comes sooner.
void keep_counts(struct batch *batch, const struct package *package);
void forget_counts(struct batch *batch, const struct package *package);

// Removes those that belong to none of the night's listed releases.
void tidy_counts(struct batch *batch, const struct night *night);
