#include "worker/counts/network.h"

// Estimates stop here, so that later passes can add them up freely.
#define LARGEST_COUNT ((uint64_t)1 << 52)

// Block b lies between nodes 2b and 2b + 1. One more node stands for all other code.
static uint32_t outside_node(const struct function *function) {
  return 2 * (uint32_t)function->blocks.count;
}

static uint32_t node_before(const struct function *function, uint32_t block) {
  return block == NO_INDEX ? outside_node(function) : 2 * block;
}

static bool may_stop(const struct function *function, const struct block *block) {
  return !block->edge_count || edges_of(function, block)->is_unlikely;
}

struct network network_of(const struct function *function) {
  struct arena *arena = function->arena;
  uint32_t outside = outside_node(function);
  arc_vector arcs = {0};
  for (uint32_t i = 0; i < function->blocks.count; i++)
    vector_push(arena, &arcs, (struct arc){.from = 2 * i, .to = 2 * i + 1});
  vector_each (edge, &function->edges)
    vector_push(arena, &arcs,
                (struct arc){.from = 2 * edge->from + 1, .to = node_before(function, edge->to)});
  vector_each (entry, &function->entries)
    vector_push(arena, &arcs,
                (struct arc){.from = outside, .to = node_before(function, entry->block)});
  for (uint32_t i = 0; i < function->blocks.count; i++)
    if (may_stop(function, &function->blocks.items[i]))
      vector_push(arena, &arcs, (struct arc){.from = 2 * i + 1, .to = outside});
  struct arc *edges = arcs.items + function->blocks.count;
  return (struct network){function, arcs, arcs.items, edges, edges + function->edges.count};
}

void network_solve(struct network *network) {
  uint64_t largest = 0;
  vector_each (arc, &network->arcs)
    largest = max_u64(largest, arc->target);
  unsigned shift = 0;
  while (largest >> shift >= LARGEST_TARGET)
    shift++;
  vector_each (arc, &network->arcs)
    arc->target = arc->target ? max_u64(arc->target >> shift, 1) : 0;

  struct arena scratch = {0};
  uint32_t outside = outside_node(network->function);
  find_circulation(&network->arcs, outside + 1, &scratch);
  join_islands(&network->arcs, outside + 1, outside, &scratch);
  arena_release(&scratch);
  vector_each (arc, &network->arcs)
    arc->flow = multiply_saturating(arc->flow, (uint64_t)1 << shift);
}

static void add_flow(uint64_t *count, const struct arc *arc, uint64_t rate, unsigned bits) {
  uint64_t flow = shift_rounding_up((unsigned __int128)arc->flow * rate, bits);
  *count = min_u64(add_saturating(*count, flow), LARGEST_COUNT);
}

void network_add_to(const struct network *network, uint64_t rate, unsigned bits,
                    struct function *function) {
  for (size_t i = 0; i < function->blocks.count; i++)
    add_flow(&function->blocks.items[i].count, &network->blocks[i], rate, bits);
  for (size_t i = 0; i < function->edges.count; i++)
    add_flow(&function->edges.items[i].count, &network->edges[i], rate, bits);
  for (size_t i = 0; i < function->entries.count; i++)
    add_flow(&function->entries.items[i].count, &network->entries[i], rate, bits);
}

uint32_t block_around(const struct function *function, uint64_t address) {
  const struct block *block = vector_floor(&function->blocks, address);
  bool holds = block && address - block->address < block_bytes(function, block);
  return holds ? (uint32_t)(block - function->blocks.items) : NO_INDEX;
}

count_vector records_of(const struct function *function, const struct block *block,
                        const count_vector *records) {
  count_vector own;
  vector_slice(&own, records, block->address, block->address + block_bytes(function, block));
  return own;
}
