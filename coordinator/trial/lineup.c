#include "coordinator/trial/lineup.h"

#include "coordinator/image/schedule.h"

const char *lineup_suffix(const struct lineup *lineup, struct arena *arena) {
  return arena_format(arena, "%s%s", part_suffix(lineup->part, arena),
                      lineup->label ? lineup->label : "");
}

void candidate_remake(struct workshop *workshop, struct candidate *candidate,
                      const struct variant_request *request) {
  struct arena scratch = {0};
  struct variant_request whole = *request;
  whole.left_out.capacity = 0;
  vector_each (blame, &candidate->blamed)
    vector_push(&scratch, &whole.left_out, blame->address);
  variant_remove_files(candidate->variant);
  candidate->variant =
      candidate->ruled_out.reason ? NULL : make_variant(workshop, &candidate->original, &whole);
  arena_release(&scratch);
}

struct outcome candidate_outcome(const struct candidate *candidate) {
  const struct variant *variant = candidate->variant;
  struct outcome outcome =
      variant ? variant->outcome : (struct outcome){.status = STATUS_UNCHANGED};
  struct ruling ruling = candidate->ruled_out;
  // That the training did not run it does not stand against an output that needs no profile.
  if (variant && variant->lacks_profile && !ruling.reason &&
      (outcome.status == STATUS_UNCHANGED || candidate->untrained.status != STATUS_UNCHANGED))
    ruling = candidate->untrained;
  if (ruling.reason)
    outcome_overrule(&outcome, ruling.status, ruling.code, ruling.reason);
  outcome.path = candidate->name;
  outcome.blamed = candidate->blamed;
  outcome.checked = candidate->checked;
  outcome.slowdown = candidate->slowdown;
  return outcome;
}

bool candidate_is_rewritten(const struct candidate *candidate) {
  return candidate_outcome(candidate).status == STATUS_REWRITTEN;
}

void lineup_each(const struct lineup *lineup, void (*visit)(void *context, size_t index),
                 void *context) {
  const struct recipe *recipe = &lineup->request.recipe;
  struct arena scratch = {0};
  struct schedule schedule = {mode_infos[recipe->mode].activity, visit, .context = context};
  vector_each (candidate, &lineup->candidates)
    schedule_add(&schedule, (*candidate)->name, variant_memory(&(*candidate)->original, recipe),
                 &scratch);
  schedule_run(lineup->workshop, &schedule);
  arena_release(&scratch);
}
