// A jump through a cloned table leaves the new target in a register where the original left the
// old one. A switch never looks at it again, but a computed goto may compare or store its label,
// and hand-written code may compute from it. There the old value is put back on the way.
#include "worker/passes/passes.h"

#include "worker/ir/dataflow.h"

static void restore_on_edge(struct function *function, uint32_t index, unsigned number,
                            uint32_t *restorers) {
  struct edge *edge = &function->edges.items[index];
  uint32_t to = edge->to;
  // Interpreters have hundreds of dispatches. Sharing these blocks lets them share one clone.
  if (to != NO_INDEX && restorers[to] && function->blocks.items[restorers[to]].operand == number) {
    struct block *shared = &function->blocks.items[restorers[to]];
    edge->to = restorers[to];
    shared->count += edge->count;
    edges_of(function, shared)->count += edge->count;
    return;
  }
  uint32_t added = add_action_on_edge(function, index, ACTION_RESTORE, number);
  if (to != NO_INDEX)
    restorers[to] = added;
}

static void restore_for(struct function *function, bool labels, uint32_t *restorers) {
  enum liveness_rules rules = labels ? LIVE_AS_VALUE : LIVE_AS_TEMPORARY;
  const register_set *live = NULL;
  vector_each (dispatch, &function->dispatches) {
    if (dispatch->holds_labels != labels || dispatch->target_register == NO_REGISTER)
      continue;
    if (!live) {
      index_incoming_edges(function);
      live = find_liveness(function, rules);
    }
    const struct block block = function->blocks.items[function->block_of[dispatch->jump]];
    for (uint32_t i = block.first_edge; i < block.first_edge + block.edge_count; i++)
      if (live_across(function, rules, live, &function->edges.items[i]) &
          REGISTER_BIT(dispatch->target_register))
        restore_on_edge(function, i, dispatch->target_register, restorers);
  }
}

void restore_dispatch_registers(struct function *function) {
  if (!function->dispatches.count)
    return;
  uint32_t *restorers = arena_new_array(function->arena, uint32_t, function->blocks.count);
  restore_for(function, false, restorers);
  restore_for(function, true, restorers);
}
