#include "coordinator/store/sweep.h"

#include <errno.h>
#include <unistd.h>

#include "coordinator/files/path.h"

enum fate {
  FATE_CURRENT,
  FATE_SPARED,
  FATE_DROPPED,
  FATE_FOREIGN, // Another part's to decide.
};

struct verdict {
  enum fate fate;
  const char *input; // A name under which the input lives on.
};

struct sweeper {
  struct site *site;
  struct sweep *sweep;
  struct arena *arena;
  struct error *error;
  struct verdict *verdicts; // For each of the ledger's receipts.
};

static struct verdict *verdict_on(const struct sweeper *sweeper, const struct receipt *receipt) {
  return &sweeper->verdicts[receipt - sweeper->site->ledger.receipts.items];
}

static enum fate fate_of(const struct sweeper *sweeper, const struct receipt *receipt) {
  return verdict_on(sweeper, receipt)->fate;
}

// NULL if the input has changed or is gone under each of its hard links.
static const char *find_input(const struct site *site, const struct receipt *receipt) {
  if (site_input_state(site, receipt, receipt->source) != FILE_CHANGED)
    return receipt->source;
  vector_each (file, &receipt->files)
    if (file != receipt->files.items && is_output_file(file) &&
        site_input_state(site, receipt, file->path) != FILE_CHANGED)
      return file->path;
  return NULL;
}

// Links and a debug file are of no use without the output.
static bool is_lost(struct site *site, const struct receipt *receipt) {
  struct error ignored;
  bool holds;
  vector_each (file, &receipt->files)
    if ((file == receipt->files.items || (is_output_file(file) && !file->is_vague)) &&
        (!site_holds(site, receipt, file, &holds, &ignored) || holds))
      return false;
  return true;
}

static bool is_current(const struct sweep *sweep, const struct receipt *receipt) {
  const struct written_file *first = receipt->files.items;
  return texts_contain(&sweep->current, receipt->name) ||
         (!first->is_debug && texts_contain(&sweep->listed, first->path));
}

static bool is_own(const struct site *site, const struct sweep *sweep,
                   const struct receipt *receipt) {
  return part_owns(site->turns.part, receipt->source) &&
         !texts_contain(&sweep->ceded, receipt->source);
}

static struct verdict decide(struct sweeper *sweeper, const struct receipt *receipt) {
  const struct sweep *sweep = sweeper->sweep;
  struct site *site = sweeper->site;
  if (is_current(sweep, receipt))
    return (struct verdict){FATE_CURRENT, receipt->source};
  if (!is_own(site, sweep, receipt))
    return (struct verdict){FATE_FOREIGN, NULL};
  bool may_stay = (sweep->spare_all || texts_contain(&sweep->spared, receipt->name)) &&
                  !texts_contain(&sweep->unwanted, receipt->source);
  const char *input = may_stay ? find_input(site, receipt) : NULL;
  return (struct verdict){input && !is_lost(site, receipt) ? FATE_SPARED : FATE_DROPPED, input};
}

// Each name has an input of its own: that name in the root, which an upgrade may aim elsewhere.
// Only a package's output has a name that its input lacks.
static bool name_is_outdated(const struct site *site, const struct claim *claim,
                             const char *input) {
  const struct written_file *file = claim->file;
  if (file->is_debug || (file == claim->receipt->files.items && input == claim->receipt->source))
    return false;
  struct arena arena = {0};
  struct resolution name;
  struct stat status;
  bool outdated = false;
  if (!path_resolve(&arena, site->root, file->path, &name) ||
      stat(path_join(&arena, site->root, input), &status))
    outdated = !is_mishap(errno) && errno != EACCES;
  else
    outdated = name.status.st_dev != status.st_dev || name.status.st_ino != status.st_ino;
  const char *target = path_read_link(&arena, path_join(&arena, site->root, file->path));
  if (file->target)
    outdated |= target ? strcmp(target, file->target) != 0 : errno == EINVAL;
  else
    outdated |= target && !file->is_vague;
  arena_release(&arena);
  return outdated;
}

static bool stands(const struct sweeper *sweeper, const struct claim *claim) {
  const struct verdict *verdict = verdict_on(sweeper, claim->receipt);
  return verdict->fate == FATE_FOREIGN ||
         (verdict->fate == FATE_SPARED && !name_is_outdated(sweeper->site, claim, verdict->input));
}

static bool is_needed(struct sweeper *sweeper, const struct written_file *file, bool *needed) {
  struct site *site = sweeper->site;
  claim_vector claims = ledger_claims_on(&site->ledger, file->is_debug, file->path);
  *needed = false;
  vector_each (claim, &claims)
    *needed |= fate_of(sweeper, claim->receipt) == FATE_CURRENT;
  vector_each (claim, &claims)
    if (!*needed && stands(sweeper, claim) &&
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
  if (done && fate_of(sweeper, receipt) == FATE_DROPPED)
    unlink(path_join(sweeper->arena, sweeper->site->folder, receipt->name));
  return done;
}

static bool sweep_ledger(struct sweeper *sweeper) {
  const struct ledger *ledger = &sweeper->site->ledger;
  sweeper->verdicts = arena_new_array(sweeper->arena, struct verdict, ledger->receipts.count);
  vector_each (receipt, &ledger->receipts)
    *verdict_on(sweeper, receipt) = decide(sweeper, receipt);
  bool done = true;
  vector_each (receipt, &ledger->receipts)
    if (fate_of(sweeper, receipt) == FATE_SPARED || fate_of(sweeper, receipt) == FATE_DROPPED)
      done &= sweep_receipt(sweeper, receipt);
  return done;
}

static bool all_are_current(const struct site *site, const struct sweep *sweep) {
  vector_each (receipt, &site->ledger.receipts)
    if (is_own(site, sweep, receipt) && !is_current(sweep, receipt))
      return false;
  return !sweep->spared.count;
}

bool sweep_outputs(struct site *site, struct sweep *sweep, struct arena *arena,
                   struct error *error) {
  texts_sort(&sweep->current);
  texts_sort(&sweep->spared);
  texts_sort(&sweep->unwanted);
  texts_sort(&sweep->ceded);
  texts_sort(&sweep->listed);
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
