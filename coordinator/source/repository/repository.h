// An output folder that is also a repository. Packages lie in it as in any output, and are never
// changed under one name. Each night's indexes and record lie in a folder of their own:
//
//   Packages -> nights/current/Packages     and so on for each name in that folder
//   nights/current -> 12
//   nights/12/night.json
//
// So one rename takes clients from one night to the next. Only a run that has its turn may call.
#pragma once

#include "coordinator/manifest/manifest.h"
#include "coordinator/report/messenger.h"
#include "coordinator/source/repository/night.h"

struct repository {
  const struct manifest *manifest;
  struct messenger *messenger;
  struct arena *arena;
  const char *folder;          // Of the nights.
  VECTOR(struct night) nights; // Those that are kept, the latest last.
};

// Needs the first three members. An output that is no repository has no nights.
bool repository_read(struct repository *repository, struct error *error);

// Zero if there is none.
uint64_t repository_latest_number(const struct repository *repository);
// These give NULL if there is none.
const struct night *repository_latest(const struct repository *repository);
// The one that clients see. It is the latest, unless a run was killed just before the switch.
const struct night *repository_current(const struct repository *repository);
const struct night *repository_night(const struct repository *repository, uint64_t number);
const struct release *night_release(const struct night *night, const char *identity);

// Numbers and dates the night, and makes it the current one, unless it is like the latest. Then
// drops the oldest nights. On failure, clients go on seeing what they saw.
bool repository_switch(struct repository *repository, struct night night, struct error *error);
