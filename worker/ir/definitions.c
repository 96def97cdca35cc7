// Walks backward through the graph, to where a register got its value.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  // Keeps the cost of a huge function with many switches in proportion. A guard then stands in.
  LONGEST_WALK = 1 << 16,
};

static register_set written_by(struct function *function, uint32_t index) {
  bool calls = is_call(&function->instructions.items[index]);
  return effects_of(function, index)->writes | (calls ? function->target->call_clobbered : 0);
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

static uint32_t last_write(struct function *function, uint32_t first, uint32_t end,
                           unsigned number) {
  while (end-- > first)
    if (written_by(function, end) & REGISTER_BIT(number))
      return end;
  return NO_INDEX;
}

bool find_definitions(struct function *function, uint32_t instruction, unsigned number,
                      index_vector *definitions) {
  uint32_t start = function->block_of[instruction];
  uint32_t write = last_write(function, function->blocks.items[start].first, instruction, number);
  if (write != NO_INDEX) {
    vector_push(function->arena, definitions, write);
    return true;
  }

  struct arena scratch = {0};
  bool *seen = arena_new_array(&scratch, bool, function->blocks.count);
  index_vector open = {0}; // Blocks through whose start the value comes.
  vector_push(&scratch, &open, start);
  bool complete = true;
  size_t walked = 0;
  for (size_t next = 0; next < open.count && walked < LONGEST_WALK; next++) {
    uint32_t block = open.items[next];
    complete &= !function->blocks.items[block].is_entry;
    for (uint32_t i = function->first_incoming[block]; i < function->first_incoming[block + 1];
         i++) {
      uint32_t from = function->edges.items[function->incoming[i]].from;
      const struct block *source = &function->blocks.items[from];
      if (seen[from])
        continue;
      seen[from] = true;
      walked += source->size;
      write = last_write(function, source->first, source->first + source->size, number);
      if (write != NO_INDEX)
        vector_push(function->arena, definitions, write);
      else
        vector_push(&scratch, &open, from);
    }
  }
  arena_release(&scratch);
  return complete && walked < LONGEST_WALK;
}

uint32_t sole_predecessor(const struct function *function, uint32_t instruction,
                          const struct edge **edge) {
  uint32_t index = function->block_of[instruction];
  const struct block *block = &function->blocks.items[index];
  *edge = NULL;
  if (instruction > block->first)
    return instruction - 1;
  uint32_t first = function->first_incoming[index];
  if (block->is_entry || function->first_incoming[index + 1] - first != 1)
    return NO_INDEX;
  *edge = &function->edges.items[function->incoming[first]];
  const struct block *source = &function->blocks.items[(*edge)->from];
  return source->first + source->size - 1;
}
