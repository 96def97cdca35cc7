#include "worker/profile/counts.h"

#include "worker/profile/measured.h"
#include "worker/profile/samples.h"

typedef void measure_function(struct network *network, const struct counts *counts);

static void add_measured(struct function *function, measure_function *measure, uint64_t rate) {
  struct network network = network_of(function);
  measure(&network, &function->task->counts);
  network_add_to(&network, rate, function);
}

void apply_counts(struct function *function) {
  const struct counts *counts = &function->task->counts;
  bool exact = counts->edges.count || counts->entries.count;
  vector_each (block, &function->blocks)
    block->is_cold = !counts_empty(counts);

  if (exact)
    add_measured(function, measure_exact, 1);
  if (counts->carried.count)
    add_measured(function, measure_carried, 1);
  if (counts->branches.count || counts->ranges.count)
    add_measured(function, measure_branches, EXECUTIONS_PER_BRANCH_RECORD);
  if (counts->samples.count) {
    struct network network = network_of(function);
    infer_from_samples(&network, counts, function);
    network_add_to(&network, 1, function);
  }

  vector_each (block, &function->blocks)
    block->is_cold &= !block->count;
}
