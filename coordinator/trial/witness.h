// Tells cheaply whether files are as they were, by their status alone.
#pragma once

#include "common/base/bytes.h"
#include "common/base/digest.h"
#include "common/base/error.h"

// Start one with both buffers' arenas set.
struct witnesses {
  struct buffer paths;
  struct buffer facts;
};

enum witness_kind {
  WITNESS_TYPE = 't', // Whether it exists, with its type and mode.
  WITNESS_VERSION = 'v',
};

void witness(struct witnesses *witnesses, enum witness_kind kind, const char *path);
// The versions of a folder and of all below it.
void witness_tree(struct witnesses *witnesses, const char *folder);

// `key` stands for all else that must be the same.
bool witnesses_store(const struct witnesses *witnesses, struct digest key, const char *path,
                     struct error *error);
bool witnesses_agree(struct digest key, const char *path);
