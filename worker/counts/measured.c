#include "worker/counts/measured.h"

#include "worker/counts/odds.h"

// How firmly flow is held to a measure, or kept from where nothing is known.
#define MEASURED_WEIGHT 128
#define UNKNOWN_WEIGHT 16
#define MOST_STEPS_PAST_PADDING 8

// `counts` share one `from`.
static const struct count *find_pair(const count_vector *counts, uint64_t to) {
  if (!counts->count)
    return NULL;
  size_t index = lower_bound(&counts->items->to, counts->count, sizeof(struct count), to);
  return index < counts->count && counts->items[index].to == to ? &counts->items[index] : NULL;
}

// Takes the records that leave one instruction as targets of its block's edges.
static void measure_from(struct network *network, const struct block *block,
                         const struct instruction *source, const count_vector *records) {
  const struct function *function = network->function;
  count_vector own;
  vector_slice(&own, records, source->address, end_of(source));
  for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
    const struct edge *edge = &function->edges.items[i];
    const struct count *record = edge->address ? find_pair(&own, edge->address) : NULL;
    // A branch to the next instruction has two edges, and one record for both.
    bool repeated = i > block->first_edge && edge->address == edge[-1].address;
    if (record && !repeated) {
      network->edges[i].target = add_saturating(network->edges[i].target, record->count);
      network->edges[i].weight = MEASURED_WEIGHT;
    }
  }
}

static void measure_block(struct network *network, const struct block *block,
                          const count_vector *records) {
  measure_from(network, block, last_instruction(network->function, block), records);
}

// In a profile of an output, the case that was guessed is reached from the load.
static void measure_dispatch(struct network *network, const struct block *block,
                             const count_vector *records) {
  const struct function *function = network->function;
  const struct dispatch *dispatch = &function->dispatches.items[block->dispatch];
  measure_block(network, block, records);
  if (dispatch->load != dispatch->jump)
    measure_from(network, block, &function->instructions.items[dispatch->load], records);
}

// The first instruction that does any work once control is at `address`. A profile of an output
// lacks the padding and the jumps that the output leaves out.
static uint64_t past_padding(const struct function *function, uint64_t address) {
  uint32_t index = instruction_at(function, address);
  for (unsigned steps = 0; index < function->instructions.count && steps < MOST_STEPS_PAST_PADDING;
       steps++) {
    const struct instruction *instruction = &function->instructions.items[index];
    if (instruction->kind != KIND_NOP && instruction->kind != KIND_JUMP)
      break;
    address = instruction->kind == KIND_JUMP ? instruction->target : end_of(instruction);
    index = instruction_at(function, address);
  }
  return address;
}

// Branch records need not name the very instructions that an edge joins.
static void measure_loosely(struct network *network, const struct block *block,
                            const count_vector *records) {
  const struct function *function = network->function;
  count_vector own = records_of(function, block, records);
  vector_each (record, &own) {
    uint32_t source = instruction_around(function, record->from);
    const struct instruction *instruction = &function->instructions.items[source];
    bool calls = is_call(instruction) && record->to != end_of(instruction);
    uint64_t to = calls || !record->to ? 0 : past_padding(function, record->to);
    for (uint32_t i = block->first_edge; to && i < block->first_edge + block->edge_count; i++) {
      if (past_padding(function, function->edges.items[i].address) == to) {
        network->edges[i].target = add_saturating(network->edges[i].target, record->count);
        break;
      }
    }
  }
}

// Where a return was inlined, a profile of the output tells only that a branch led to one.
static void measure_ways_to_return(struct network *network, const struct block *block,
                                   const count_vector *records) {
  const struct function *function = network->function;
  const struct instruction *last = last_instruction(function, block);
  count_vector own;
  vector_slice(&own, records, last->address, end_of(last));
  if (is_call(last) || !own.count || own.items->to)
    return;
  for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
    uint32_t next =
        instruction_at(function, past_padding(function, function->edges.items[i].address));
    if (next != NO_INDEX && function->instructions.items[next].kind == KIND_RETURN) {
      network->edges[i].target = add_saturating(network->edges[i].target, own.items->count);
      return;
    }
  }
}

// An exit with no address has no record. It takes what enters its block and leaves no other way.
static void total_blocks(struct network *network) {
  const struct function *function = network->function;
  for (size_t i = 0; i < function->entries.count; i++) {
    struct arc *block = &network->blocks[function->entries.items[i].block];
    block->flow = add_saturating(block->flow, network->entries[i].flow);
  }
  for (size_t i = 0; i < function->edges.count; i++) {
    uint32_t to = function->edges.items[i].to;
    if (to != NO_INDEX)
      network->blocks[to].flow = add_saturating(network->blocks[to].flow, network->edges[i].flow);
  }
  for (size_t i = 0; i < function->blocks.count; i++) {
    const struct block *block = &function->blocks.items[i];
    struct arc *edges = &network->edges[block->first_edge];
    uint64_t leaving = 0;
    for (uint32_t j = 0; j < block->edge_count; j++)
      leaving = add_saturating(leaving, edges[j].flow);
    uint64_t flow = network->blocks[i].flow = max_u64(network->blocks[i].flow, leaving);
    for (uint32_t j = 0; j < block->edge_count; j++)
      if (edges_of(function, block)[j].kind == EDGE_EXIT)
        edges[j].flow = flow - leaving;
  }
}

static uint64_t total_at(const count_vector *counts, uint64_t address) {
  count_vector own;
  vector_slice(&own, counts, address, address + 1);
  return count_vector_total(&own);
}

void measure_exact(struct network *network, const struct counts *counts) {
  const struct function *function = network->function;
  vector_each (block, &function->blocks)
    measure_block(network, block, &counts->edges);
  for (size_t i = 0; i < function->entries.count; i++)
    network->entries[i].target = total_at(&counts->entries, function->entries.items[i].address);
  vector_each (arc, &network->arcs)
    arc->flow = arc->target;
  total_blocks(network);
}

// A range covers consecutive blocks. Differences are noted at its ends, and summed in one pass.
static void measure_ranges(struct network *network, const struct counts *counts) {
  const struct function *function = network->function;
  uint64_t *starts = arena_new_array(function->arena, uint64_t, function->blocks.count);
  uint64_t *ends = arena_new_array(function->arena, uint64_t, function->blocks.count);
  vector_each (range, &counts->ranges) {
    uint32_t first = block_around(function, range->from);
    uint32_t last = block_around(function, min_u64(range->to, function->end - 1));
    if (first == NO_INDEX || last == NO_INDEX || last < first)
      continue;
    uint64_t count = min_u64(range->count, LARGEST_TARGET << counts_exact_bits(counts));
    starts[first] += count;
    ends[last] += count;
    // One that starts further in has come back from a call, and its block is already counted.
    if (range->from == function->blocks.items[first].address)
      network->blocks[first].target += count;
    else
      network->blocks[first].weight = MEASURED_WEIGHT;
  }
  uint64_t falling = 0;
  for (size_t i = 0; i < function->blocks.count; i++) {
    const struct block *block = &function->blocks.items[i];
    struct arc *arc = &network->blocks[i];
    arc->target += falling;
    if (!arc->target && arc->weight)
      arc->target = 1;
    falling += starts[i] - ends[i];
    if (block->edge_count && edges_of(function, block)->kind == EDGE_FALL)
      network->edges[block->first_edge].target += falling;
  }
}

void measure_branches(struct network *network, const struct counts *counts) {
  const struct function *function = network->function;
  measure_ranges(network, counts);
  for (size_t i = 0; i < function->blocks.count; i++) {
    const struct block *block = &function->blocks.items[i];
    if (block->dispatch == NO_INDEX)
      measure_loosely(network, block, &counts->branches);
    else
      measure_dispatch(network, block, &counts->branches);
    measure_ways_to_return(network, block, &counts->branches);
    // Where nothing was recorded, only a choice between edges is known not to have been made.
    for (uint32_t j = block->first_edge; j < block->first_edge + block->edge_count; j++) {
      bool known = network->edges[j].target || block->edge_count > 1;
      network->edges[j].weight = known ? MEASURED_WEIGHT : 0;
    }
    network->blocks[i].weight = network->blocks[i].target ? MEASURED_WEIGHT : UNKNOWN_WEIGHT;
  }
  network_solve(network);
}

bool *blocks_with_records(const struct function *function, const count_vector *records) {
  bool *found = arena_new_array(function->arena, bool, function->blocks.count);
  vector_each (record, records) {
    uint32_t block = block_around(function, record->from);
    if (block != NO_INDEX)
      found[block] = true;
  }
  return found;
}

void measure_carried(struct network *network, const struct counts *counts) {
  const struct function *function = network->function;
  const uint32_t *odds = prior_odds(function);
  for (size_t i = 0; i < function->edges.count; i++)
    network->edges[i].weight =
        odds[i] ? UNKNOWN_WEIGHT * (CERTAINTY - odds[i]) / CERTAINTY : MEASURED_WEIGHT;
  for (size_t i = 0; i < function->blocks.count; i++) {
    const struct block *block = &function->blocks.items[i];
    count_vector own = records_of(function, block, &counts->carried);
    measure_block(network, block, &counts->carried);
    network->blocks[i].target = count_vector_total(&own);
    network->blocks[i].weight = own.count ? MEASURED_WEIGHT : UNKNOWN_WEIGHT;
  }
  network_solve(network);
}
