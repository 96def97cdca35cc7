// The order of functions in hot text, by cache-directed sort (Pupyrev's successor to hfsort).
// Chains of functions are merged greedily. A merge gains by shortening calls, and loses by mixing
// dense code with thin, which makes both more likely to have left the TLB when they next run.
// Chains then go by density, so code that runs once, as at start-up, ends up together.
#include <math.h>

#include "common/base/heap.h"
#include "coordinator/image/link/linker.h"

enum {
  LONGEST_CHAIN = 512, // In functions. It bounds the work.
  // A call that makes less than a part in so many of its callee's has no say in where that goes.
  // Else the thousands of calls to an allocator are weighed again at every merge.
  LEAST_CALL_SHARE = 256,
  // The model of the cache.
  ENTRY_BYTES = 2048,
  ENTRY_COUNT_LOG2 = 4,
  INSTRUCTIONS_PER_LINE = 16, // Heat is in fetches of a cache line.
};

#define MISS_WEIGHT 0.25

struct call {
  uint32_t caller;
  uint32_t callee;
  uint32_t offset;
  double count;
};

struct node {
  uint32_t chain;
  uint32_t next;
  uint64_t offset; // In its chain.
};

// Known by its first function.
struct chain {
  double heat;
  uint64_t size;
  uint32_t length; // Zero once it is merged away.
  uint32_t last;
  uint32_t version;
  uint32_t partner; // The best chain to merge with, as of `partner_version`.
  uint32_t partner_version;
  bool goes_first;
  index_vector calls; // To and from other chains.
};

// What the calls between the chain at hand and one other would score, with either first.
struct closeness {
  double scores[2];
};

struct sorter {
  struct arena *arena;
  VECTOR(struct call) calls;
  struct node *nodes;
  struct chain *chains;
  double total_heat;
  struct closeness *closeness; // By chain; all zero between uses.
  index_vector neighbours;
  struct heap queue;
};

static void add_calls(const struct linker *linker, struct sorter *sorter, uint32_t caller,
                      const uint64_t *arrivals) {
  vector_each (call, &linker->copies.items[caller].fragment->calls) {
    uint32_t callee = copy_at(linker, call->target);
    if (callee == NO_INDEX || callee == caller)
      continue;
    // A callee that the profile missed is as hot as its calls.
    if (!linker->copies.items[callee].fragment->figures.instructions)
      sorter->chains[callee].heat += (double)call->count;
    if (call->count < arrivals[callee] / LEAST_CALL_SHARE)
      continue;
    vector_push(sorter->arena, &sorter->chains[caller].calls, (uint32_t)sorter->calls.count);
    vector_push(sorter->arena, &sorter->chains[callee].calls, (uint32_t)sorter->calls.count);
    vector_push(sorter->arena, &sorter->calls,
                {caller, callee, (uint32_t)call->offset, (double)call->count});
  }
}

// Inlined calls take their share of the callee's heat with them.
static void move_inlined_heat(const struct linker *linker, struct sorter *sorter, uint32_t caller) {
  vector_each (call, &linker->copies.items[caller].fragment->inlined) {
    uint32_t callee = copy_at(linker, call->target);
    if (callee == NO_INDEX)
      continue;
    const struct fragment_figures *figures = &linker->copies.items[callee].fragment->figures;
    double heat = (double)figures->instructions / INSTRUCTIONS_PER_LINE * (double)call->count /
                  (double)max_u64(figures->entries, 1);
    sorter->chains[caller].heat += heat;
    sorter->chains[callee].heat = fmax(sorter->chains[callee].heat - heat, 1);
  }
}

static void start_chains(const struct linker *linker, struct sorter *sorter) {
  uint32_t count = (uint32_t)linker->copies.count;
  for (uint32_t i = 0; i < count; i++) {
    const struct fragment *fragment = linker->copies.items[i].fragment;
    sorter->nodes[i] = (struct node){i, NO_INDEX, 0};
    sorter->chains[i] =
        (struct chain){.heat = (double)fragment->figures.instructions / INSTRUCTIONS_PER_LINE,
                       .size = fragment->pieces[PIECE_HOT].size,
                       .length = 1,
                       .last = i};
  }
  uint64_t *arrivals = arena_new_array(sorter->arena, uint64_t, count);
  vector_each (copy, &linker->copies) {
    vector_each (call, &copy->fragment->calls) {
      uint32_t callee = copy_at(linker, call->target);
      if (callee != NO_INDEX)
        arrivals[callee] = add_saturating(arrivals[callee], call->count);
    }
  }
  for (uint32_t i = 0; i < count; i++)
    add_calls(linker, sorter, i, arrivals);
  for (uint32_t i = 0; i < count; i++)
    move_inlined_heat(linker, sorter, i);
  for (uint32_t i = 0; i < count; i++)
    sorter->total_heat += sorter->chains[i].heat;
}

// How often such code is expected to have been pushed out since it last ran.
static double expected_misses(const struct sorter *sorter, double heat, uint64_t size) {
  double share = heat / (double)size * ENTRY_BYTES / sorter->total_heat;
  double chance = share < 1 ? 1 - share : 0;
  for (unsigned i = 0; i < ENTRY_COUNT_LOG2; i++)
    chance *= chance;
  return heat * chance;
}

// Square roots are exact in IEEE arithmetic, and so the same on every host.
static double score_call(const struct call *call, uint64_t from, uint64_t to) {
  return call->count / sqrt(sqrt(1 + (double)(from > to ? from - to : to - from)));
}

// Also drops the calls that have come to lie within the chain.
static void measure_closeness(struct sorter *sorter, uint32_t index) {
  struct chain *chain = &sorter->chains[index];
  size_t kept = 0;
  sorter->neighbours.count = 0;
  vector_each (listed, &chain->calls) {
    const struct call *call = &sorter->calls.items[*listed];
    const struct node *caller = &sorter->nodes[call->caller];
    const struct node *callee = &sorter->nodes[call->callee];
    bool outward = caller->chain == index;
    uint32_t other = outward ? callee->chain : caller->chain;
    if (other == index || chain->length + sorter->chains[other].length > LONGEST_CHAIN)
      continue;
    chain->calls.items[kept++] = *listed;
    uint64_t here = outward ? caller->offset + call->offset : callee->offset;
    uint64_t there = outward ? callee->offset : caller->offset + call->offset;
    double *scores = sorter->closeness[other].scores;
    if (scores[0] == 0)
      vector_push(sorter->arena, &sorter->neighbours, other);
    scores[false] += score_call(call, here + sorter->chains[other].size, there);
    scores[true] += score_call(call, here, there + chain->size);
  }
  chain->calls.count = kept;
}

static void find_partner(struct sorter *sorter, uint32_t index) {
  struct chain *chain = &sorter->chains[index];
  measure_closeness(sorter, index);
  double misses = expected_misses(sorter, chain->heat, chain->size);
  double best = 0;
  vector_each (neighbour, &sorter->neighbours) {
    const struct chain *other = &sorter->chains[*neighbour];
    const double *scores = sorter->closeness[*neighbour].scores;
    bool first = scores[true] >= scores[false];
    double saved = misses + expected_misses(sorter, other->heat, other->size) -
                   expected_misses(sorter, chain->heat + other->heat, chain->size + other->size);
    // By the byte, so that small functions find their places before large ones.
    double gain = (scores[first] + MISS_WEIGHT * saved) / (double)min_u64(chain->size, other->size);
    sorter->closeness[*neighbour] = (struct closeness){0};
    if (gain <= best)
      continue;
    best = gain;
    chain->partner = *neighbour;
    chain->partner_version = other->version;
    chain->goes_first = first;
  }
  if (best > 0)
    heap_push(sorter->arena, &sorter->queue,
              (struct heap_item){descending_key(best), index, chain->version});
}

static void concatenate(struct sorter *sorter, uint32_t first, uint32_t second) {
  struct chain *front = &sorter->chains[first];
  struct chain *back = &sorter->chains[second];
  for (uint32_t index = second; index != NO_INDEX; index = sorter->nodes[index].next) {
    sorter->nodes[index].chain = first;
    sorter->nodes[index].offset += front->size;
  }
  sorter->nodes[front->last].next = second;
  if (back->calls.count > front->calls.count) {
    index_vector longer = back->calls;
    back->calls = front->calls;
    front->calls = longer;
  }
  vector_append(sorter->arena, &front->calls, back->calls.items, back->calls.count);
  front->last = back->last;
  front->heat += back->heat;
  front->size += back->size;
  front->length += back->length;
  front->version++;
  *back = (struct chain){.version = back->version + 1};
  find_partner(sorter, first);
}

static void merge_chains(struct sorter *sorter, size_t count) {
  for (uint32_t i = 0; i < count; i++)
    find_partner(sorter, i);
  while (sorter->queue.count) {
    struct heap_item top = heap_pop(&sorter->queue);
    const struct chain *chain = &sorter->chains[top.index];
    if (chain->version != top.version)
      continue;
    if (sorter->chains[chain->partner].version != chain->partner_version)
      find_partner(sorter, top.index);
    else if (chain->goes_first)
      concatenate(sorter, top.index, chain->partner);
    else
      concatenate(sorter, chain->partner, top.index);
  }
}

static index_vector order_by_calls(const struct linker *linker) {
  size_t count = linker->copies.count;
  struct arena scratch = {0};
  struct sorter sorter = {.arena = &scratch,
                          .nodes = arena_new_array(&scratch, struct node, count),
                          .chains = arena_new_array(&scratch, struct chain, count),
                          .closeness = arena_new_array(&scratch, struct closeness, count)};
  start_chains(linker, &sorter);
  merge_chains(&sorter, count);
  for (uint32_t i = 0; i < count; i++) {
    const struct chain *chain = &sorter.chains[i];
    if (chain->heat > 0)
      heap_push(&scratch, &sorter.queue,
                (struct heap_item){descending_key(chain->heat / (double)chain->size), i, 0});
  }
  index_vector order = {0};
  while (sorter.queue.count)
    for (uint32_t index = heap_pop(&sorter.queue).index; index != NO_INDEX;
         index = sorter.nodes[index].next)
      vector_push(linker->arena, &order, index);
  arena_release(&scratch);
  return order;
}

// The copies that are expected to run.
static index_vector order_hot_copies(const struct linker *linker) {
  const struct recipe *recipe = linker->job->recipe;
  bool reorder = switch_on(recipe, SWITCH_ORDER_FUNCTIONS);
  if (reorder && recipe->order == ORDER_BY_COUNTS)
    return order_by_calls(linker);
  index_vector order = {0};
  for (uint32_t i = 0; i < linker->copies.count; i++)
    vector_push(linker->arena, &order, i);
  uint64_t state = recipe->seed;
  if (reorder)
    shuffle_indices(order.items, order.count, &state);
  return order;
}

void order_copies(struct linker *linker) {
  linker->order = order_hot_copies(linker);
  linker->hot_count = linker->order.count;
  bool *is_hot = arena_new_array(linker->arena, bool, linker->copies.count);
  vector_each (copy, &linker->order)
    is_hot[*copy] = true;
  for (uint32_t copy = 0; copy < linker->copies.count; copy++)
    if (!is_hot[copy])
      vector_push(linker->arena, &linker->order, copy);
}
