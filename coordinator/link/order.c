// The order of functions in hot text, by call-chain clustering (Ottoni and Maher, CGO 2017): from
// the hottest down, each function's cluster is appended to that of its most frequent caller.
// Clusters then go by density, so that the hottest code shares the fewest pages.
#include "coordinator/link/linker.h"

enum {
  LARGEST_CLUSTER = 1 << 20,
  // A merge may not thin the caller's cluster by more than this factor.
  WORST_THINNING = 8,
  // Nor is a caller followed that makes less than this part of a function's calls.
  LEAST_CALLER_SHARE = 10,
};

struct node {
  double heat;
  uint64_t size;
  uint64_t calls;
  uint64_t best_calls;
  uint32_t best_caller;
  uint32_t leader; // Towards the first of its cluster, whose heat and size are those of all.
  uint32_t next;
  uint32_t last;
};

struct ranked {
  uint64_t rank; // Lower comes first.
  uint32_t index;
};
typedef VECTOR(struct ranked) ranked_vector;

static void add_calls(const struct linker *linker, struct node *nodes, uint32_t caller,
                      uint64_t *from_caller) {
  const struct fragment *fragment = linker->copies.items[caller].fragment;
  for (unsigned clearing = 0; clearing < 2; clearing++) {
    vector_each (call, &fragment->calls) {
      uint32_t index = copy_at(linker, call->target);
      if (index == NO_INDEX || index == caller)
        continue;
      struct node *callee = &nodes[index];
      from_caller[index] = clearing ? 0 : add_saturating(from_caller[index], call->count);
      callee->calls = add_saturating(callee->calls, clearing ? 0 : call->count);
      if (from_caller[index] > callee->best_calls) {
        callee->best_calls = from_caller[index];
        callee->best_caller = caller;
      }
    }
  }
}

static struct node *build_nodes(const struct linker *linker) {
  size_t count = linker->copies.count;
  struct node *nodes = arena_new_array(linker->arena, struct node, count);
  uint64_t *from_caller = arena_new_array(linker->arena, uint64_t, count);
  for (uint32_t i = 0; i < count; i++) {
    const struct fragment *fragment = linker->copies.items[i].fragment;
    nodes[i] = (struct node){.heat = (double)fragment->figures.instructions,
                             .size = fragment->pieces[PIECE_HOT].size,
                             .best_caller = NO_INDEX,
                             .leader = i,
                             .next = NO_INDEX,
                             .last = i};
  }
  for (uint32_t i = 0; i < count; i++)
    add_calls(linker, nodes, i, from_caller);
  for (uint32_t i = 0; i < count; i++)
    if (nodes[i].heat == 0)
      nodes[i].heat = (double)nodes[i].calls;
  return nodes;
}

static double density_of(const struct node *node) {
  return node->heat / (double)node->size;
}

static ranked_vector by_density(const struct linker *linker, const struct node *nodes) {
  ranked_vector ranked = {0};
  for (uint32_t i = 0; i < linker->copies.count; i++)
    if (nodes[i].leader == i && nodes[i].heat > 0)
      vector_push(linker->arena, &ranked, {descending_key(density_of(&nodes[i])), i});
  vector_sort(&ranked);
  return ranked;
}

static uint32_t leader_of(struct node *nodes, uint32_t index) {
  while (nodes[index].leader != index)
    index = nodes[index].leader = nodes[nodes[index].leader].leader;
  return index;
}

static void follow_caller(struct node *nodes, uint32_t index) {
  struct node *callee = &nodes[index];
  if (callee->best_caller == NO_INDEX || callee->best_calls < callee->calls / LEAST_CALLER_SHARE)
    return;
  uint32_t leader = leader_of(nodes, callee->best_caller);
  struct node *cluster = &nodes[leader];
  uint64_t size = cluster->size + callee->size;
  if (leader == index || size > LARGEST_CLUSTER ||
      (cluster->heat + callee->heat) / (double)size < density_of(cluster) / WORST_THINNING)
    return;
  nodes[cluster->last].next = index;
  cluster->last = callee->last;
  cluster->size = size;
  cluster->heat += callee->heat;
  callee->leader = leader;
}

static index_vector order_by_calls(const struct linker *linker) {
  struct node *nodes = build_nodes(linker);
  ranked_vector functions = by_density(linker, nodes);
  vector_each (function, &functions)
    follow_caller(nodes, function->index);
  ranked_vector clusters = by_density(linker, nodes);
  index_vector order = {0};
  vector_each (cluster, &clusters)
    for (uint32_t index = cluster->index; index != NO_INDEX; index = nodes[index].next)
      vector_push(linker->arena, &order, index);
  return order;
}

index_vector order_functions(const struct linker *linker) {
  const struct options *options = linker->job->options;
  bool reorder = switch_on(options, SWITCH_ORDER_FUNCTIONS);
  if (reorder && options->mode == MODE_OPTIMIZE)
    return order_by_calls(linker);
  index_vector order = {0};
  for (uint32_t i = 0; i < linker->copies.count; i++)
    vector_push(linker->arena, &order, i);
  uint64_t state = options->seed;
  if (reorder && options->mode == MODE_SHUFFLE)
    shuffle_indices(order.items, order.count, &state);
  return order;
}
