// A jump through a cloned table leaves the copy's address in a register where the original left its
// own, and perhaps the clone's entry in another. The program must see neither. So unless the target
// overwrites them, they get the original's values back on the way.
#include "worker/passes/passes.h"

#include "worker/ir/dataflow.h"

// What is known of the way to one target. Interpreters have hundreds of dispatches with the same
// targets, and sharing the blocks that restore lets them share one clone.
struct arrival {
  uint64_t address;
  register_set examined;
  register_set live;
  uint32_t restorer; // The latest, or zero.
};
typedef VECTOR(struct arrival) arrival_vector;

static uint8_t if_live(const struct function *function, struct arrival *arrival, uint8_t number) {
  if (number == NO_REGISTER)
    return NO_REGISTER;
  if (!(arrival->examined & REGISTER_BIT(number)) &&
      !is_overwritten_from(function, arrival->address, number))
    arrival->live |= REGISTER_BIT(number);
  arrival->examined |= REGISTER_BIT(number);
  return arrival->live & REGISTER_BIT(number) ? number : NO_REGISTER;
}

static bool is_same(const struct restoration *a, const struct restoration *b) {
  return a->address_register == b->address_register && a->number_register == b->number_register &&
         a->number == b->number;
}

static void restore_on_edge(struct function *function, uint32_t index,
                            const struct restoration *wanted, struct arrival *arrival) {
  struct block *shared = &function->blocks.items[arrival->restorer];
  struct edge *edge = &function->edges.items[index];
  if (arrival->restorer && edges_of(function, shared)->to == edge->to &&
      is_same(&shared->restoration, wanted)) {
    edge->to = arrival->restorer;
    shared->count += edge->count;
    shared->is_cold &= !edge->count;
    edges_of(function, shared)->count += edge->count;
    return;
  }
  arrival->restorer = add_action_on_edge(function, index, ACTION_RESTORE, 0);
  function->blocks.items[arrival->restorer].restoration = *wanted;
}

static void restore_for(struct function *function, const struct dispatch *dispatch,
                        const arrival_vector *arrivals) {
  const struct block block = function->blocks.items[function->as_built.block_of[dispatch->jump]];
  bool *is_done = arena_new_array(function->arena, bool, block.edge_count);
  for (uint32_t entry = 0; entry < dispatch->edges.count; entry++) {
    uint32_t index = dispatch->edges.items[entry];
    if (is_done[index - block.first_edge])
      continue;
    is_done[index - block.first_edge] = true;
    struct arrival *arrival =
        &arrivals->items[vector_lower_bound(arrivals, dispatch->targets.items[entry])];
    struct restoration wanted = {
        .address_register = if_live(function, arrival, dispatch->target_register),
        .number_register = if_live(function, arrival, dispatch->spoiled_register)};
    if (wanted.number_register != NO_REGISTER)
      wanted.number = (int32_t)spoiled_value(dispatch, entry);
    if (wanted.address_register != NO_REGISTER || wanted.number_register != NO_REGISTER)
      restore_on_edge(function, index, &wanted, arrival);
  }
}

void restore_dispatch_registers(struct function *function) {
  arrival_vector arrivals = {0};
  vector_each (edge, &function->edges)
    if (edge->kind == EDGE_TABLE)
      vector_push(function->arena, &arrivals, {.address = edge->address});
  vector_sort(&arrivals);
  vector_each (dispatch, &function->dispatches)
    restore_for(function, dispatch, &arrivals);
}
