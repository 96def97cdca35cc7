// A block's samples over its time estimate its count, but badly: one cache miss takes a hundred
// times an instruction's time, and a block in its shadow gets no sample at all. So samples are
// taken as negative-binomial, under which no one block weighs more than a few samples do, and each
// branch gets a fraction of a sample's worth of its prior odds. Around an estimate of the counts,
// that is a circulation problem. Its solution improves the estimate, for a few rounds.
#include "worker/counts/measured.h"

#include "worker/counts/odds.h"

// Time, in quarters of an instruction's. The wait for a fetch or a misprediction shows in the block
// that a taken branch arrives at, mostly on its second instruction.
#define INSTRUCTION_TIME 4
#define BLOCK_TIME 2
#define CALL_TIME 8
#define ENTRY_TIME 32
#define TAKEN_TIME 40
#define LONE_INSTRUCTION_DIVISOR 3
#define SAMPLE_TIME (INSTRUCTIONS_PER_SAMPLE * INSTRUCTION_TIME)

#define ROUNDS 3
#define NEIGHBOURS 2         // To each side, over which the first estimate is averaged.
#define MOST_SAMPLES_WORTH 4 // Of one block.
#define PRIOR_TIME (SAMPLE_TIME / 4)
#define LEAST_ESTIMATE (SAMPLE_TIME / 4096)
#define WEIGHT_UNIT 4096
#define DOOMED_FACTOR 16
#define UNTRIED_DIVISOR 4
#define SIDE_ENTRY_FACTOR 4
// A block without samples is split off if it is estimated to run less often than this.
#define LEAST_WARM_COUNT 2048

struct block_facts {
  uint64_t samples;
  uint64_t time; // Without what depends on how it is reached.
  uint64_t estimate;
  uint64_t arrivals;
  uint64_t taken_arrivals;
};

struct inference {
  struct network *network;
  const struct function *function;
  struct block_facts *blocks;
  const uint32_t *odds;
  uint64_t sample_weight;
};

static uint64_t time_of(const struct function *function, const struct block *block) {
  uint64_t time = BLOCK_TIME + (block == function->blocks.items ? ENTRY_TIME : 0);
  for (uint32_t i = block->first; i < block->first + block->size; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (instruction->kind != KIND_NOP)
      time += is_call(instruction) ? CALL_TIME : INSTRUCTION_TIME;
  }
  return time;
}

// Weights of merging say how much a profile matters, not how sure it is, so they are taken out here
// and put back at the end.
static uint64_t count_from(const struct inference *inference, uint64_t samples, uint64_t time) {
  unsigned __int128 count = (unsigned __int128)samples * SAMPLE_TIME / time;
  return min_u64(saturate(count / inference->sample_weight), LARGEST_TARGET);
}

static void make_first_estimate(struct inference *inference, const count_vector *samples) {
  const struct function *function = inference->function;
  for (size_t i = 0; i < function->blocks.count; i++) {
    const struct block *block = &function->blocks.items[i];
    count_vector own = records_of(function, block, samples);
    inference->blocks[i].samples = count_vector_total(&own);
    inference->blocks[i].time = time_of(function, block);
  }
  for (size_t i = 0; i < function->blocks.count; i++) {
    uint64_t nearby = 0;
    uint64_t time = 0;
    size_t end = min_u64(i + NEIGHBOURS + 1, function->blocks.count);
    for (size_t j = i - min_u64(i, NEIGHBOURS); j < end; j++) {
      nearby = add_saturating(nearby, inference->blocks[j].samples);
      time += inference->blocks[j].time + TAKEN_TIME / 2;
    }
    inference->blocks[i].estimate = count_from(inference, nearby, max_u64(time, 1));
  }
}

static uint64_t prior_flow(const struct inference *inference, size_t edge) {
  uint32_t from = inference->function->edges.items[edge].from;
  return inference->blocks[from].estimate * inference->odds[edge] / CERTAINTY;
}

static void count_arrivals(struct inference *inference) {
  const struct function *function = inference->function;
  for (size_t i = 0; i < function->blocks.count; i++)
    inference->blocks[i].arrivals = inference->blocks[i].taken_arrivals = 0;
  for (size_t i = 0; i < function->edges.count; i++) {
    const struct edge *edge = &function->edges.items[i];
    if (edge->to == NO_INDEX)
      continue;
    struct block_facts *to = &inference->blocks[edge->to];
    uint64_t flow = inference->network->edges[i].flow + prior_flow(inference, i) / 2 + 1;
    to->arrivals = add_saturating(to->arrivals, flow);
    to->taken_arrivals = add_saturating(to->taken_arrivals, edge->kind == EDGE_FALL ? 0 : flow);
  }
}

static uint32_t as_weight(uint64_t weight) {
  return (uint32_t)min_u64(weight, UINT32_MAX);
}

static void measure_block(struct inference *inference, size_t index) {
  const struct block_facts *block = &inference->blocks[index];
  uint64_t waiting = block->arrivals
                         ? scale_saturating(TAKEN_TIME, block->taken_arrivals, block->arrivals)
                         : TAKEN_TIME;
  if (inference->function->blocks.items[index].size == 1)
    waiting /= LONE_INSTRUCTION_DIVISOR;
  uint64_t time = block->time + waiting;
  uint64_t most = MOST_SAMPLES_WORTH * SAMPLE_TIME;
  uint64_t expected = multiply_saturating(block->estimate, time);
  struct arc *arc = &inference->network->blocks[index];
  arc->target = count_from(inference, block->samples, time);
  arc->weight = as_weight(
      max_u64(scale_saturating(time * WEIGHT_UNIT, most, add_saturating(most, expected)), 1));
}

static uint64_t prior_weight(const struct inference *inference, size_t block) {
  return PRIOR_TIME * WEIGHT_UNIT / max_u64(inference->blocks[block].estimate, LEAST_ESTIMATE);
}

// An interpreter is entered at its labels all the time. Landing pads and the ways back from
// split-off parts are seldom used.
static void measure_entries(struct inference *inference) {
  for (size_t i = 1; i < inference->function->entries.count; i++) {
    const struct function_entry *entry = &inference->function->entries.items[i];
    if (!(entry->ways & (ENTERED_BY_CALL | ENTERED_BY_LABEL)))
      inference->network->entries[i].weight =
          as_weight(SIDE_ENTRY_FACTOR * prior_weight(inference, entry->block));
  }
}

// Only branches that have had flow get targets: each round looks one branch further out.
static void measure_branch(struct inference *inference, size_t index) {
  const struct block *block = &inference->function->blocks.items[index];
  uint64_t weight = prior_weight(inference, index);
  for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
    struct arc *arc = &inference->network->edges[i];
    uint32_t odds = inference->odds[i];
    arc->target = inference->network->blocks[index].flow ? prior_flow(inference, i) : 0;
    if (!odds)
      arc->weight = as_weight(weight * DOOMED_FACTOR);
    else if (!arc->target)
      arc->weight = as_weight(weight * (CERTAINTY - odds) / CERTAINTY / UNTRIED_DIVISOR);
    else
      arc->weight = as_weight(weight);
  }
}

// A block is taken to run about as often as its branch would have it, at the least. Its lack of
// samples would otherwise weigh so much that it never got flow.
static void improve_estimate(struct inference *inference) {
  const struct function *function = inference->function;
  for (size_t i = 0; i < function->blocks.count; i++) {
    uint64_t flow = min_u64(inference->network->blocks[i].flow, LARGEST_TARGET);
    inference->blocks[i].estimate = (inference->blocks[i].estimate + flow) / 2;
  }
  for (size_t i = 0; i < function->edges.count; i++) {
    uint32_t to = function->edges.items[i].to;
    if (to != NO_INDEX)
      inference->blocks[to].estimate =
          max_u64(inference->blocks[to].estimate, prior_flow(inference, i));
  }
}

static void drop_faint_flow(struct inference *inference) {
  struct network *network = inference->network;
  const struct function *function = inference->function;
  for (size_t i = 0; i < function->blocks.count; i++) {
    uint64_t *flow = &network->blocks[i].flow;
    if (inference->blocks[i].samples)
      *flow = max_u64(*flow, 1);
    else if (*flow <= LEAST_WARM_COUNT)
      *flow = 0;
  }
  for (size_t i = 0; i < function->edges.count; i++) {
    const struct edge *edge = &function->edges.items[i];
    if (!network->blocks[edge->from].flow ||
        (edge->to != NO_INDEX && !network->blocks[edge->to].flow))
      network->edges[i].flow = 0;
  }
}

void measure_samples(struct network *network, const struct counts *counts) {
  const struct function *function = network->function;
  struct inference inference = {
      .network = network,
      .function = function,
      .blocks = arena_new_array(function->arena, struct block_facts, function->blocks.count),
      .odds = prior_odds(function),
      .sample_weight = counts_one_sample(counts),
  };
  make_first_estimate(&inference, &counts->samples);
  for (unsigned round = 0; round < ROUNDS; round++) {
    count_arrivals(&inference);
    for (size_t i = 0; i < function->blocks.count; i++) {
      measure_block(&inference, i);
      if (function->blocks.items[i].edge_count > 1)
        measure_branch(&inference, i);
    }
    measure_entries(&inference);
    network_solve(network);
    improve_estimate(&inference);
  }
  drop_faint_flow(&inference);
}
