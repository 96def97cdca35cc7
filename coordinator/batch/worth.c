#include "coordinator/batch/worth.h"

#include <inttypes.h>

enum {
  BRANCHES_OF_A_CALL = 2,
};

uint64_t gain_in(const struct image_result *result) {
  const struct fragment_figures *flow = &result->figures.flow;
  uint64_t before = add_saturating(flow->taken_branches_before,
                                   multiply_saturating(flow->inlined_calls, BRANCHES_OF_A_CALL));
  return before - min_u64(before, flow->taken_branches_after);
}

uint64_t gain_of(const struct item *member) {
  const struct candidate *candidate = member->candidate;
  return candidate_is_rewritten(candidate) ? gain_in(candidate->variant->outcome.result) : 0;
}

void drop_small_gains(struct batch *batch) {
  uint64_t least = batch->manifest->least_gain;
  vector_each (package, &batch->packages) {
    struct package_outcome *outcome = &(*package)->item.outcome.as_package;
    vector_each (member, &(*package)->members) {
      outcome->has_gain |= candidate_is_rewritten((*member)->candidate);
      outcome->gain = add_saturating(outcome->gain, gain_of(*member));
    }
    outcome->is_below_least_gain = outcome->has_gain && outcome->gain < least;
    if (outcome->is_below_least_gain)
      rule_out_members(batch, *package,
                       arena_format(&batch->arena,
                                    "not worth a release: it would save %" PRIu64
                                    " taken branches, and \"least_gain\" is %" PRIu64,
                                    outcome->gain, least));
  }
}
