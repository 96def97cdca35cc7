#include "worker/counts/counts.h"

#include "worker/counts/measured.h"
#include "worker/counts/odds.h"

typedef void measure_function(struct network *network, const struct counts *counts);

static void add_measured(struct function *function, measure_function *measure, uint64_t rate,
                         unsigned bits) {
  struct network network = network_of(function);
  measure(&network, &function->task->counts);
  network_add_to(&network, rate, bits, function);
}

// Clears `is_cold` of all that warm blocks lead to, but for error paths and blocks that `measured`
// knows not to have run.
static void spread_warmth(struct function *function, const bool *measured) {
  const uint32_t *odds = prior_odds(function);
  index_vector pending = {0};
  for (uint32_t i = 0; i < function->blocks.count; i++)
    if (!function->blocks.items[i].is_cold)
      vector_push(function->arena, &pending, i);
  while (pending.count) {
    const struct block *block = &function->blocks.items[pending.items[--pending.count]];
    for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
      uint32_t to = function->edges.items[i].to;
      if (to == NO_INDEX || !odds[i] || !function->blocks.items[to].is_cold ||
          (measured && measured[to]))
        continue;
      function->blocks.items[to].is_cold = false;
      vector_push(function->arena, &pending, to);
    }
  }
}

bool has_exact_counts(const struct function *function) {
  const struct counts *counts = &function->task->counts;
  return counts->edges.count || counts->entries.count || counts->carried.count;
}

void apply_counts(struct function *function) {
  const struct counts *counts = &function->task->counts;
  if (counts->edges.count || counts->entries.count)
    add_measured(function, measure_exact, 1, counts_exact_bits(counts));
  if (counts->carried.count)
    add_measured(function, measure_carried, 1, counts_exact_bits(counts));
  if (counts->branches.count || counts->ranges.count)
    add_measured(function, measure_branches, EXECUTIONS_PER_BRANCH_RECORD,
                 counts_sampled_bits(counts));
  if (counts->samples.count)
    add_measured(function, measure_samples, counts_one_sample(counts), counts_sampled_bits(counts));

  bool ran = false;
  vector_each (block, &function->blocks) {
    block->is_cold = !block->count;
    ran |= !block->is_cold;
  }
  // No count is no evidence in a function that is copied for its callers' sake, nor in new code.
  if (!ran) {
    vector_each (entry, &function->entries)
      if (!(entry->ways & ENTERED_BY_UNWINDER))
        function->blocks.items[entry->block].is_cold = false;
    spread_warmth(function, NULL);
  } else if (counts->carried.count) {
    spread_warmth(function, blocks_with_records(function, &counts->carried));
  }
}
