// The rule of this folder: bfarm deletes or replaces only what it can prove that it wrote, and
// that nobody has changed since. The proof is
//   a receipt, for outputs, their links and their debug files (receipt.h, and this file);
//   a note, for the folders that hold them (folders.h);
//   a deed, for files in the state folder whose names a user might choose too (deed.h);
//   a mark in the content, for files that are written where no state is kept (mark.h).
//
// A ledger is all receipts of one output folder, as they were when it was read. Any thread may
// consult it.
#pragma once

#include "coordinator/store/ownership/receipt.h"

struct claim {
  const struct receipt *receipt;
  const struct written_file *file;
};
typedef VECTOR(struct claim) claim_vector;

struct ledger {
  struct arena arena;
  VECTOR(struct receipt) receipts; // Sorted by name.
  claim_vector claims;             // Sorted by tree and path.
};

// Replaces what the ledger held. Receipts that make no sense are passed over.
bool ledger_read(struct ledger *ledger, const char *folder, struct error *error);
void ledger_free(struct ledger *ledger);

// NULL if there is none.
const struct receipt *ledger_receipt(const struct ledger *ledger, const char *name);

// These borrow from the ledger.
claim_vector ledger_claims_on(const struct ledger *ledger, bool is_debug, const char *path);
claim_vector ledger_claims_below(const struct ledger *ledger, bool is_debug, const char *folder);

// Whether what was seen at `path` is bfarm's to replace or remove.
bool ledger_proves(const struct ledger *ledger, bool is_debug, const char *path,
                   const struct sighting *seen);
