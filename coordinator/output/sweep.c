#include "coordinator/output/sweep.h"

#include <errno.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

enum fate {
  FATE_CURRENT,
  FATE_SPARED,
  FATE_DROPPED,
  FATE_FOREIGN, // Another part's to decide.
};

struct sweeper {
  struct site *site;
  struct sweep *sweep;
  struct arena *arena;
  struct error *error;
  enum fate *fates; // For each of the ledger's receipts.
};

static enum fate *fate_of(const struct sweeper *sweeper, const struct receipt *receipt) {
  return &sweeper->fates[receipt - sweeper->site->ledger.receipts.items];
}

static enum fate decide(struct sweeper *sweeper, const struct receipt *receipt) {
  const struct sweep *sweep = sweeper->sweep;
  struct site *site = sweeper->site;
  if (texts_contain(&sweep->current, receipt->name))
    return FATE_CURRENT;
  if (!part_owns(site->turns.part, receipt->source))
    return FATE_FOREIGN;
  if ((!sweep->spare_all && !texts_contain(&sweep->spared, receipt->name)) ||
      site_input_state(site, receipt) == INPUT_CHANGED)
    return FATE_DROPPED;
  struct error ignored;
  bool holds;
  bool is_lost = site_holds(site, receipt, receipt->files.items, &holds, &ignored) && !holds;
  return is_lost ? FATE_DROPPED : FATE_SPARED;
}

// A link has an input too: the link of that name in the root, which an upgrade may aim elsewhere.
static bool name_is_outdated(const struct site *site, const struct claim *claim) {
  const struct written_file *file = claim->file;
  if (file->is_debug || file == claim->receipt->files.items)
    return false;
  struct arena arena = {0};
  struct resolution name;
  struct stat source;
  bool outdated = false;
  if (!path_resolve(&arena, site->root, file->path, &name) ||
      stat(path_join(&arena, site->root, claim->receipt->source), &source))
    outdated = !is_mishap(errno) && errno != EACCES;
  else
    outdated = name.status.st_dev != source.st_dev || name.status.st_ino != source.st_ino;
  const char *target = path_read_link(&arena, path_join(&arena, site->root, file->path));
  if (file->target)
    outdated |= target ? strcmp(target, file->target) != 0 : errno == EINVAL;
  arena_release(&arena);
  return outdated;
}

static bool is_needed(struct sweeper *sweeper, const struct written_file *file, bool *needed) {
  struct site *site = sweeper->site;
  claim_vector claims = ledger_claims_on(&site->ledger, file->is_debug, file->path);
  *needed = false;
  vector_each (claim, &claims)
    *needed |= *fate_of(sweeper, claim->receipt) == FATE_CURRENT;
  vector_each (claim, &claims)
    if (!*needed && *fate_of(sweeper, claim->receipt) != FATE_DROPPED &&
        !name_is_outdated(site, claim) &&
        !site_holds(site, claim->receipt, claim->file, needed, sweeper->error))
      return false;
  return true;
}

static bool sweep_file(struct sweeper *sweeper, const struct receipt *receipt,
                       const struct written_file *file) {
  struct site *site = sweeper->site;
  bool needed;
  bool removed = false;
  bool foreign = false;
  bool done =
      is_needed(sweeper, file, &needed) &&
      (needed || site_remove(site, file->is_debug, file->path, &removed, &foreign, sweeper->error));
  sweeper->sweep->removed += removed && file == receipt->files.items;
  // If it stood in the way of a new output, that has been said.
  if (foreign && !texts_contain(&sweeper->sweep->spared, receipt->name))
    vector_push(sweeper->arena, &sweeper->sweep->changed,
                path_join(sweeper->arena, site->trees[file->is_debug].path, file->path));
  return done;
}

// Backwards, so that no link dangles meanwhile.
static bool sweep_receipt(struct sweeper *sweeper, const struct receipt *receipt) {
  bool done = true;
  for (size_t i = receipt->files.count; i-- > 0;)
    done &= sweep_file(sweeper, receipt, &receipt->files.items[i]);
  if (done && *fate_of(sweeper, receipt) == FATE_DROPPED)
    unlink(path_join(sweeper->arena, sweeper->site->folder, receipt->name));
  return done;
}

static bool sweep_ledger(struct sweeper *sweeper) {
  const struct ledger *ledger = &sweeper->site->ledger;
  sweeper->fates = arena_new_array(sweeper->arena, enum fate, ledger->receipts.count);
  vector_each (receipt, &ledger->receipts)
    *fate_of(sweeper, receipt) = decide(sweeper, receipt);
  bool done = true;
  vector_each (receipt, &ledger->receipts)
    if (*fate_of(sweeper, receipt) == FATE_SPARED || *fate_of(sweeper, receipt) == FATE_DROPPED)
      done &= sweep_receipt(sweeper, receipt);
  return done;
}

static bool all_are_current(const struct site *site, const struct sweep *sweep) {
  vector_each (receipt, &site->ledger.receipts)
    if (part_owns(site->turns.part, receipt->source) &&
        !texts_contain(&sweep->current, receipt->name))
      return false;
  return !sweep->spared.count;
}

bool sweep_outputs(struct site *site, struct sweep *sweep, struct arena *arena,
                   struct error *error) {
  texts_sort(&sweep->current);
  texts_sort(&sweep->spared);
  if (all_are_current(site, sweep))
    return true;
  // Other parts write a receipt before they take a name, so all that they need is seen here.
  turns_enter(&site->turns);
  bool done = ledger_read(&site->ledger, site->folder, error) &&
              sweep_ledger(&(struct sweeper){site, sweep, arena, .error = error});
  turns_leave(&site->turns);
  texts_sort(&sweep->changed);
  return done;
}
