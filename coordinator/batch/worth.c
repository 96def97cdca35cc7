#include "coordinator/batch/worth.h"

#include <inttypes.h>

#include "coordinator/files/path.h"

enum {
  BRANCHES_OF_A_CALL = 2,
  // No profile tells how often a file is loaded, so this stands for a training's worth.
  ASSUMED_STARTS = 20,
  // A loader's index spares a program with 30 libraries about so many rounds of its search.
  GAIN_OF_AN_INDEX = 150000,
};

uint64_t gain_of_copies(const struct image_result *result) {
  const struct fragment_figures *flow = &result->figures.flow;
  uint64_t before = add_saturating(flow->taken_branches_before,
                                   multiply_saturating(flow->inlined_calls, BRANCHES_OF_A_CALL));
  return before - min_u64(before, flow->taken_branches_after);
}

uint64_t gain_in(const struct image_result *result) {
  uint64_t each_start = result->figures.tables.gain + result->figures.has_index * GAIN_OF_AN_INDEX;
  return add_saturating(gain_of_copies(result), each_start * ASSUMED_STARTS);
}

uint64_t gain_of(const struct item *member) {
  const struct candidate *candidate = member->candidate;
  return candidate_is_rewritten(candidate) ? gain_in(candidate->variant->outcome.result) : 0;
}

static const char *describe_gain(struct batch *batch, const char *thing, uint64_t gain) {
  return arena_format(&batch->arena,
                      "not worth a %s: it would save %" PRIu64
                      " taken branches, and \"least_gain\" is %" PRIu64,
                      thing, gain, batch->manifest->least_gain);
}

// Each system of a package is shipped by itself.
static bool drop_small_system(struct batch *batch, struct package *package, const char *folder) {
  candidate_list rewritten = {0};
  uint64_t gain = 0;
  for (size_t i = 0; i < package->members.count; i++) {
    const struct item *member = package->members.items[i];
    if (path_inside(package->shelved.contents.images.items[i].path, folder) &&
        candidate_is_rewritten(member->candidate)) {
      vector_push(&batch->arena, &rewritten, member->candidate);
      gain = add_saturating(gain, gain_of(member));
    }
  }
  if (gain >= batch->manifest->least_gain)
    return false;
  vector_each (candidate, &rewritten) {
    (*candidate)->ruled_out =
        (struct ruling){STATUS_UNCHANGED, REASON_SMALL_GAIN, describe_gain(batch, "layer", gain)};
    variant_remove_files((*candidate)->variant);
  }
  return rewritten.count;
}

static bool drop_small_package(struct batch *batch, struct package *package) {
  struct package_outcome *outcome = &package->item.outcome.as_package;
  bool has_gain = false;
  uint64_t gain = 0;
  vector_each (member, &package->members) {
    has_gain |= candidate_is_rewritten((*member)->candidate);
    gain = add_saturating(gain, gain_of(*member));
  }
  if (!has_gain)
    return false;
  outcome->has_gain = true;
  outcome->gain = gain;
  outcome->is_below_least_gain = gain < batch->manifest->least_gain;
  if (outcome->is_below_least_gain)
    rule_out_members(batch, package, REASON_SMALL_GAIN, describe_gain(batch, "release", gain));
  return outcome->is_below_least_gain;
}

bool drop_small_gains(struct batch *batch) {
  bool has_dropped = false;
  if (!uses_profile(&batch->lineup.request.recipe))
    return false;
  vector_each (package, &batch->packages) {
    has_dropped |= drop_small_package(batch, *package);
    vector_each (system, &(*package)->shelved.contents.systems)
      has_dropped |= drop_small_system(batch, *package, system->folder);
  }
  return has_dropped;
}
