// Times a trial's one command with some images as outputs, against the same with originals.
//
// Identical files differ in speed by how they were written and by the physical pages that cache
// them, and no number of rounds averages that out. So both sides are copies, made and mounted
// alike. Each run gets its files read afresh, and afterwards their pages are dropped.
#pragma once

#include "coordinator/trial/culprits.h"
#include "coordinator/trial/interval.h"
#include "coordinator/trial/trial.h"

struct entrant {
  const struct candidate *candidate;
  const char *copies[SIDE_COUNT]; // Of its original and its variant, once they are needed.
};

struct track {
  struct trial *trial;
  struct error *error;
  VECTOR(struct entrant) entrants;
};

struct track track_open(struct trial *trial, const candidate_list *candidates, struct error *error);
void track_close(struct track *track);

// The `race` of a struct search, with a track for its context. Fails if the command ever does.
bool track_race(void *context, struct stretch added, double suspected, struct race_result *result);
