// Walks backward through the graph, to where a register got its value.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  // Keeps the cost of a huge function in proportion: all walks together pass each instruction at
  // most so often. After that nothing is proven, and guards stand in.
  MOST_PASSES = 256,
  // An interpreter walks all of itself for each of its hundreds of dispatches.
  FREE_STEPS = 1 << 28,
};

static register_set written_by(struct function *function, uint32_t index) {
  return is_call(&function->instructions.items[index]) ? ALL_REGISTERS
                                                       : effects_of(function, index)->writes;
}

register_set written_between(struct function *function, uint32_t first, uint32_t last) {
  register_set written = 0;
  for (uint32_t i = first; i < last; i++)
    written |= written_by(function, i);
  return written;
}

register_set read_between(struct function *function, uint32_t first, uint32_t last) {
  register_set read = 0;
  for (uint32_t i = first; i < last; i++)
    read |=
        is_call(&function->instructions.items[i]) ? ALL_REGISTERS : effects_of(function, i)->reads;
  return read;
}

bool spoil_from(struct function *function, uint32_t first, unsigned number,
                struct dispatch *dispatch) {
  for (uint32_t i = first; i < dispatch->jump; i++) {
    if (read_between(function, i, i + 1) & REGISTER_BIT(number))
      return false;
    if (written_by(function, i) & REGISTER_BIT(number))
      return effects_of(function, i)->kills & REGISTER_BIT(number);
  }
  dispatch->spoiled_register = (uint8_t)number;
  return true;
}

static uint32_t last_write(struct function *function, uint32_t first, uint32_t end,
                           unsigned number) {
  while (end-- > first) {
    const struct instruction *instruction = &function->instructions.items[end];
    if (effects_of(function, end)->writes & REGISTER_BIT(number) ||
        (is_call(instruction) && callee_may_change(function, instruction, number)))
      return end;
  }
  return NO_INDEX;
}

bool find_definitions(struct function *function, uint32_t instruction, unsigned number,
                      index_vector *definitions) {
  uint32_t start = function->as_built.block_of[instruction];
  uint32_t write = last_write(function, function->blocks.items[start].first, instruction, number);
  if (write != NO_INDEX) {
    vector_push(function->arena, definitions, write);
    return true;
  }

  struct walks *walks = &function->as_built.walks;
  if (!walks->last_visit)
    walks->last_visit = arena_new_array(function->arena, uint32_t, function->instructions.count);
  uint32_t walk = ++walks->count;
  index_vector *open = &walks->open; // Blocks through whose start the value comes.
  open->count = 0;
  vector_push(function->arena, open, start);
  bool complete = true;
  for (size_t next = 0; next < open->count; next++) {
    if (has_given_up_walking(function))
      return false;
    uint32_t block = open->items[next];
    complete &= !function->blocks.items[block].is_entry;
    for (uint32_t i = function->incoming.first[block]; i < function->incoming.first[block + 1];
         i++) {
      uint32_t from = function->edges.items[function->incoming.edges[i]].from;
      const struct block *source = &function->blocks.items[from];
      walks->steps++;
      if (!source->size) {
        complete = false;
      } else if (walks->last_visit[source->first] != walk) {
        walks->last_visit[source->first] = walk;
        walks->steps += source->size;
        write = last_write(function, source->first, source->first + source->size, number);
        if (write != NO_INDEX)
          vector_push(function->arena, definitions, write);
        else
          vector_push(function->arena, open, from);
      }
    }
  }
  return complete;
}

bool has_given_up_walking(const struct function *function) {
  return function->as_built.walks.steps > FREE_STEPS + MOST_PASSES * function->instructions.count;
}

uint32_t sole_predecessor(const struct function *function, uint32_t instruction,
                          const struct edge **edge) {
  uint32_t index = function->as_built.block_of[instruction];
  const struct block *block = &function->blocks.items[index];
  *edge = NULL;
  if (instruction > block->first)
    return instruction - 1;
  uint32_t first = function->incoming.first[index];
  if (block->is_entry || function->incoming.first[index + 1] - first != 1)
    return NO_INDEX;
  *edge = &function->edges.items[function->incoming.edges[first]];
  const struct block *source = &function->blocks.items[(*edge)->from];
  return source->first + source->size - 1;
}

bool jumps_to_pointer(struct function *function, const struct block *block) {
  return function->target->jumps_to_pointer(function, block->first + block->size - 1) &&
         !has_given_up_walking(function);
}
