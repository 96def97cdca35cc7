#include "worker/profile/samples.h"

// Time, in parts of an instruction's. A sample lands after the instruction that stalled, so the
// waits for a fetch or a misprediction are charged to where a branch, a call or a return arrives.
#define INSTRUCTION_TIME 4
#define BLOCK_TIME 8
#define CALL_TIME 16
#define LONGEST_TIME 65536

// Where samples cannot tell, compilers' own guesses do: they make the likely way fall through.
#define TAKEN_WEIGHT 2
#define UNLIKELY_WEIGHT 256

static uint32_t time_of(const struct function *function, const struct block *block) {
  uint64_t time = BLOCK_TIME;
  for (uint32_t i = block->first; i < block->first + block->size; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (instruction->kind != KIND_NOP)
      time += is_call(instruction) ? CALL_TIME : INSTRUCTION_TIME;
  }
  return (uint32_t)min_u64(time, LONGEST_TIME);
}

static uint32_t weight_of(const struct edge *edge) {
  if (edge->is_unlikely)
    return UNLIKELY_WEIGHT;
  return edge->kind == EDGE_TAKEN ? TAKEN_WEIGHT : 0;
}

void infer_from_samples(struct network *network, const struct counts *counts,
                        struct function *function) {
  for (size_t i = 0; i < function->blocks.count; i++) {
    const struct block *block = &function->blocks.items[i];
    count_vector own;
    vector_slice(&own, &counts->samples, block->address,
                 block->address + block_bytes(function, block));
    struct arc *arc = &network->blocks[i];
    arc->weight = time_of(function, block);
    arc->target = scale_saturating(count_vector_total(&own),
                                   INSTRUCTIONS_PER_SAMPLE * INSTRUCTION_TIME, arc->weight);
  }
  for (size_t i = 0; i < function->edges.count; i++)
    network->edges[i].weight = weight_of(&function->edges.items[i]);
  for (size_t i = 1; i < function->entries.count; i++)
    network->entries[i].weight = UNLIKELY_WEIGHT;
  network_solve(network);
  if (count_vector_total(&counts->samples) < 20)
    vector_each (block, &function->blocks)
      block->is_cold = false;
}
