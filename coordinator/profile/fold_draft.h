// The file that a fold writes and then renames. It has a fixed name, so a killed fold leaves
// nothing to pile up, and its lock keeps other folds away.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

struct fold_draft {
  const char *folder;
  const char *path;
  int descriptor; // Negative unless the draft is this fold's, and still has its name.
};

// Waits for another fold of the same folder. Fails if one of a folder above or below it could take
// the same uploads. `folder` is absolute and has no links.
bool fold_draft_open(struct fold_draft *draft, const char *folder, struct arena *arena,
                     struct error *error);
// Gives the draft this content, and then the name `path`.
bool fold_draft_finish(struct fold_draft *draft, struct bytes content, const char *path,
                       struct error *error);
// Removes it unless it was finished.
void fold_draft_close(struct fold_draft *draft);
