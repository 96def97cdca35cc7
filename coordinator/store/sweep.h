// Removes the outputs of earlier runs that no longer apply. Each receipt meets one of three fates:
//   current  tonight's run published it, and all that it lists stays;
//   spared   tonight's run failed to renew it. It stays as far as its input is unchanged;
//   dropped  any other. What it lists goes, unless one of the others still needs it.
#pragma once

#include "coordinator/store/site.h"

struct sweep {
  text_vector current; // Names of receipts.
  text_vector spared;
  bool spare_all;       // The run does not know what applies: it stopped, or it is only a part.
  text_vector unwanted; // Paths of inputs whose earlier outputs are not spared even so.
  text_vector ceded;    // Paths of inputs that another part has, whatever their paths say.
  text_vector listed;   // Paths of outputs that a repository offers. They count as current.
  // Results.
  size_t removed;      // Outputs, not counting their further names.
  text_vector changed; // Absolute paths of files that would have gone, had they been untouched.
};

// Sorts the sweep's lists. A part looks only at its own receipts. The site's ledger is read anew.
bool sweep_outputs(struct site *site, struct sweep *sweep, struct arena *arena,
                   struct error *error);
