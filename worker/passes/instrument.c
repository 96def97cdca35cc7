// Edge counters. Flow into a block equals flow out of it, so the edges of a spanning tree need no
// counter (Knuth; Ball and Larus). The tree takes the edges that would be dearest to count.
//
// Exceptions, longjmp and calls that never return lose flow, which makes derived counts slightly
// wrong. Entries are always counted, so that whether a function ran is never in doubt.
#include "worker/passes/passes.h"

#include "common/profile/counts_file.h"
#include "worker/counts/fingerprint.h"
#include "worker/counts/pointer_calls.h"
#include "worker/ir/dataflow.h"
#include "worker/ir/target.h"

// Rough cycles.
enum {
  COST_WITH_FLAGS = 2,
  COST_WITH_REGISTER = 3,
  COST_WITH_STACK = 7,
  COST_OF_JUMP = 2,
};

struct ranked_edge {
  uint64_t rank; // Lower joins the tree sooner.
  uint32_t edge;
};

static register_set scratch_for(const struct function *function, register_set live) {
  // An unwinder may need any other register, at any instruction.
  return ~live & function->target->call_clobbered;
}

static bool can_count(const struct edge *edge) {
  return edge->kind != EDGE_EXIT && !edge->is_exclusive && !edge->is_unlikely;
}

static uint64_t cost_of_counting(const struct function *function, const struct edge *edge,
                                 register_set scratch) {
  uint64_t cost = scratch & REGISTER_BIT(FLAGS_REGISTER) ? COST_WITH_FLAGS
                  : scratch                              ? COST_WITH_REGISTER
                                                         : COST_WITH_STACK;
  bool joins = edge->to == NO_INDEX ||
               function->incoming.first[edge->to + 1] - function->incoming.first[edge->to] > 1;
  bool forks = function->blocks.items[edge->from].edge_count > 1;
  return edge->count * (cost + (joins && forks && edge->kind != EDGE_FALL ? COST_OF_JUMP : 0));
}

static uint32_t find_root(uint32_t *parents, uint32_t node) {
  while (parents[node] != node)
    node = parents[node] = parents[parents[node]];
  return node;
}

// Kruskal's algorithm. Everything outside the function is one more node.
static bool *choose_counted_edges(struct function *function, const register_set *scratch) {
  VECTOR(struct ranked_edge) ranking = {0};
  for (uint32_t i = 0; i < function->edges.count; i++) {
    const struct edge *edge = &function->edges.items[i];
    vector_push(function->arena, &ranking,
                {can_count(edge) ? ~cost_of_counting(function, edge, scratch[i]) >> 1 : 0, i});
  }
  vector_sort(&ranking);

  uint32_t outside = (uint32_t)function->blocks.count;
  uint32_t *parents = arena_new_array(function->arena, uint32_t, outside + 1);
  for (uint32_t i = 0; i <= outside; i++)
    parents[i] = i;
  bool *counted = arena_new_array(function->arena, bool, function->edges.count);
  vector_each (ranked, &ranking) {
    const struct edge *edge = &function->edges.items[ranked->edge];
    uint32_t from = find_root(parents, edge->from);
    uint32_t to = find_root(parents, edge->to == NO_INDEX ? outside : edge->to);
    counted[ranked->edge] = from == to && can_count(edge);
    parents[from] = to;
  }
  return counted;
}

static void count_entry(struct function *function, struct function_entry *entry,
                        register_set scratch) {
  uint32_t added = add_action_block(function, ACTION_COUNT, function->fragment.counter_count++,
                                    entry->block, entry->address);
  function->blocks.items[entry->block].is_entry = false;
  struct block *block = &function->blocks.items[added];
  block->is_entry = true;
  block->scratch = scratch;
  block->count = vector_last(&function->edges)->count = entry->count;
  entry->block = added;
}

// Lists the calls through pointers. Their counters follow those of the edges.
static void tally_targets(struct function *function, struct buffer *sites) {
  if (!switch_on(function->recipe, SWITCH_PROMOTE_CALLS))
    return;
  uint64_t previous = function->address;
  vector_each (block, &function->blocks) {
    for (uint32_t i = block->first; i < block->first + block->size; i++) {
      if (!is_pointer_call(function, i) ||
          !may_move_stack_at(function, function->instructions.items[i].address) ||
          may_lend_stack_pointer(function))
        continue;
      if (!function->tallies)
        function->tallies =
            arena_new_array(function->arena, uint32_t, function->instructions.count);
      function->tallies[i] = function->fragment.counter_count;
      function->fragment.counter_count += COUNTERS_PER_TALLY;
      buffer_uleb(sites, function->instructions.items[i].address - previous);
      previous = function->instructions.items[i].address;
    }
  }
}

void instrument_edges(struct function *function) {
  const register_set *live = find_liveness(function, LIVE_STRICTLY);
  size_t edge_count = function->edges.count;
  register_set *scratch = arena_new_array(function->arena, register_set, edge_count);
  for (size_t i = 0; i < edge_count; i++)
    if (can_count(&function->edges.items[i]))
      scratch[i] = scratch_for(
          function, live_across(function, LIVE_STRICTLY, live, &function->edges.items[i]));
  const bool *counted = choose_counted_edges(function, scratch);

  struct outline outline = {0};
  outline_function(function, &outline);
  vector_each (entry, &function->entries) {
    vector_push(function->arena, &outline.edges,
                {.from = OUTSIDE, .to = entry->block, .counted = true});
    count_entry(function, entry, scratch_for(function, live[entry->block]));
  }
  for (uint32_t i = 0; i < edge_count; i++) {
    const struct edge *edge = &function->edges.items[i];
    vector_push(function->arena, &outline.edges,
                {edge->from, edge->to, edge->to == NO_INDEX ? edge->address : 0, counted[i]});
    if (counted[i]) {
      uint32_t added =
          add_action_on_edge(function, i, ACTION_COUNT, function->fragment.counter_count++);
      function->blocks.items[added].scratch = scratch[i];
    }
  }
  struct buffer sites = {.arena = function->arena};
  tally_targets(function, &sites);
  function->fragment.tally_sites = buffer_bytes(&sites);
  struct buffer description = {.arena = function->arena};
  outline_encode(&outline, &description);
  function->fragment.description = buffer_bytes(&description);
}
