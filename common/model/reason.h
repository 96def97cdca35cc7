// Why a file gets no copies, and what else a report may ask its reader to see to. A message says
// what happened to one file. Its code says what kind of thing that is, and what to do about it.
#pragma once

#include "common/model/skip.h"

enum reason_code {
  REASON_NONE,

  // Unchanged, or rewritten without copies.
  REASON_UNCHANGED,
  REASON_NO_PROFILE,
  REASON_NOT_TRAINED,
  REASON_CANNOT_TRAIN,
  REASON_UNFIT_PROFILE,
  REASON_COMPILER_PROFILE,
  REASON_RUNS_BRIEFLY,
  REASON_NO_FUNCTIONS,
  REASON_NO_HOT_FUNCTION,
  REASON_ALL_SKIPPED,
  REASON_EXCLUDED,
  REASON_DEBUG_FILE,
  REASON_DUPLICATE,
  REASON_SMALL_GAIN,
  REASON_RELEASE_KEPT,
  REASON_NOT_INSTALLABLE,
  REASON_ROLLED_BACK,
  REASON_IDLE_PACKAGE,
  REASON_PACKAGE_WITHHELD,
  REASON_UNCHECKED,
  REASON_SLOWER,

  REASON_REFUSED,
  REASON_OWN_RUNTIME,
  REASON_SEALED,
  REASON_HOW_BUILT,
  REASON_PACKED,
  REASON_ALREADY_OUTPUT,
  REASON_OTHER_KIND,
  REASON_LAYOUT,

  REASON_FAILED,
  REASON_DAMAGED,
  REASON_SYSTEM_ERROR,
  REASON_INPUT_CHANGED,
  REASON_COMMAND_FAILED,
  REASON_RUN_STOPPED,
  REASON_NOT_PUBLISHED,

  // These are no file's `reason_code`.
  REASON_NOT_IN_BATCH,
  REASON_THIN_PROFILE,
  REASON_BLAMED,
  REASON_FAULT,
  REASON_RUN_WARNING,
  REASON_FILE_WARNING,

  REASON_COUNT
};

// When a reason is among the things to do.
enum urgency {
  URGENCY_NEVER,
  URGENCY_IF_HOT,
  URGENCY_ALWAYS,
};

struct reason_info {
  const char *name; // In reports, so it never changes.
  enum urgency urgency;
  const char *title;
  const char *explanation;
  const char *step;
};
extern const struct reason_info reason_infos[REASON_COUNT];

// REASON_NONE for NULL, and for a code of a later release.
enum reason_code reason_named(const char *name);

const char *step_for_skip(enum skip_reason reason);
