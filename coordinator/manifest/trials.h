// The keys of a manifest that list commands to run on variants. Each row gives the manifest its
// key, and calls for a function `KEY_trial` in coordinator/trial. They run in this order,
// and when one leaves something out, the others of its moment run again.
#pragma once

enum moment {
  BEFORE_REWRITING,  // The trial makes variants of its own.
  BEFORE_PUBLISHING, // It gets those that are to be published, which wait for it.
};

// X(key, moment)
#define TRIALS(X)                                                                                  \
  X(train, BEFORE_REWRITING)                                                                       \
  X(check, BEFORE_PUBLISHING)                                                                      \
  X(measure, BEFORE_PUBLISHING)
