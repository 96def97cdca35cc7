// The profile of the last training, with a stamp that says what it was made from. Each output
// folder, and each part, has its own, so manifests that share a state folder never meet.
#pragma once

#include "coordinator/trial/lineup.h"
#include "coordinator/trial/reads.h"

struct kept_training {
  const char *profile;
  const char *stamp;
  const char *copy; // For the user, relative to the state folder: "trained.profile".
};

struct kept_training kept_training_of(const struct site *site, const char *suffix,
                                      struct arena *arena);

// Adds the commands, and their folder, user and environment.
void add_circumstances(struct buffer *key, const struct lineup *lineup,
                       const text_vector *commands);

// Whether the batch, with its images instrumented, would train just as it did then.
bool kept_training_applies(const struct lineup *lineup, const struct kept_training *kept);
// A path that the training read and that has changed since, or NULL if none is known. The files
// of packages are left out, so none need be laid.
const char *kept_training_change(const struct kept_training *kept, const struct lineup *lineup,
                                 struct arena *arena);

bool kept_training_stamp(const struct lineup *lineup, const struct kept_training *kept,
                         const struct reads *reads, struct error *error);
bool kept_training_copy(const struct lineup *lineup, const struct kept_training *kept,
                        struct error *error);
