#include "worker/passes/frameless.h"

#include "worker/ir/calls.h"
#include "worker/ir/target.h"

enum {
  LARGEST_COST = 256,
  LARGEST_PART = 1024,
  // A block that runs in fewer of the calls than one in so many costs no room in the cache.
  RARE_BLOCK_DIVISOR = 32,
  LEAST_COST = 4,
  BYTES_OF_AN_EXIT = 10,
};

// Probes and patch sites must see every call.
static bool is_ordinary(const struct function *function) {
  vector_each (reference, &function->task->references)
    if (reference->target < function->end &&
        (reference->kind == REFERENCE_PROBE || reference->kind == REFERENCE_READ))
      return false;
  vector_each (entry, &function->entries)
    if (entry->ways & ENTERED_BY_LABEL)
      return false;
  return function->fde && function->entries.items[0].ways & ENTERED_BY_CALL &&
         !function->input->frames.cies.items[function->fde->cie].is_signal_frame &&
         function->instructions.items[0].kind != KIND_NOP;
}

// A function with an exception table ends the program if a fault in it throws from no listed site.
static bool is_frameless(struct function *function, uint32_t index) {
  const struct call_hooks *hooks = function->target->calls;
  const struct instruction *instruction = &function->instructions.items[index];
  if (function->fde->lsda || is_call(instruction) || instruction->kind == KIND_TRAP ||
      !unwind_states_equal(unwind_state_at(&function->unwind, instruction->address),
                           function->unwind.initial))
    return false;
  if (instruction->kind == KIND_RETURN)
    return hooks->is_plain_return(function, instruction);
  const struct effects *effects = effects_of(function, index);
  return !((effects->reads | effects->writes) & hooks->frame_registers);
}

// A guard that fails leaves for the original, which takes a return address. An indirect jump
// becomes a call, after which no barrier can stand.
static bool may_inline(struct function *function, const struct block *block) {
  for (uint32_t i = block->first; i < block->first + block->size; i++)
    if (!is_frameless(function, i))
      return false;
  if (block->dispatch != NO_INDEX)
    return !needs_guard(&function->dispatches.items[block->dispatch]);
  const struct instruction *last = block->size ? last_instruction(function, block) : NULL;
  return !last || last->kind != KIND_INDIRECT_JUMP ||
         (!function->has_computed_jump && !function->has_barriers &&
          function->target->calls->is_plain_transfer(function, last));
}

// A return saves itself and the call, and a tail call itself.
static uint64_t branches_saved(const struct function *function, const struct block *block) {
  uint64_t saved = 0;
  for (uint32_t i = 0; i < block->edge_count; i++) {
    const struct edge *edge = &edges_of(function, block)[i];
    if (edge->kind == EDGE_EXIT && last_instruction(function, block)->kind == KIND_RETURN)
      saved = multiply_saturating(edge->count, 2);
    else if (edge->to == NO_INDEX)
      saved = add_saturating(saved, edge->count);
  }
  return saved;
}

enum standing {
  UNSEEN,
  INLINED,
  CALLED,
};

static bool follow_edges(struct function *function, const struct block *block, uint8_t *standings,
                         struct frameless_part *part) {
  for (uint32_t i = 0; i < block->edge_count; i++) {
    const struct edge *edge = &edges_of(function, block)[i];
    if (edge->to == NO_INDEX || standings[edge->to] == INLINED)
      continue;
    const struct block *to = &function->blocks.items[edge->to];
    // These edges cannot lead to a call.
    bool is_tied = to->action || edge->is_exclusive || edge->kind == EDGE_MISS;
    bool inlined = (is_tied || (!standings[edge->to] && !to->is_cold)) && may_inline(function, to);
    if (is_tied && !inlined)
      return false;
    if (inlined || !standings[edge->to])
      vector_push(function->arena, inlined ? &part->blocks : &part->exits, edge->to);
    standings[edge->to] = inlined ? INLINED : CALLED;
  }
  return true;
}

bool find_frameless_part(struct function *function, struct frameless_part *part) {
  *part = (struct frameless_part){.offer.cost = LEAST_COST};
  const struct function_entry *start = function->entries.items;
  if (!start->count || !function->fde ||
      !may_inline(function, &function->blocks.items[start->block]) || !is_ordinary(function))
    return false;
  uint8_t *standings = arena_new_array(function->arena, uint8_t, function->blocks.count);
  standings[start->block] = INLINED;
  vector_push(function->arena, &part->blocks, start->block);
  uint64_t saved = 0;
  for (size_t next = 0; next < part->blocks.count; next++) {
    const struct block *block = &function->blocks.items[part->blocks.items[next]];
    part->bytes += block_bytes(function, block);
    if (block->count > start->count / RARE_BLOCK_DIVISOR)
      part->offer.cost += (uint32_t)block_bytes(function, block);
    saved = add_saturating(saved, branches_saved(function, block));
    if (part->bytes > LARGEST_PART || !follow_edges(function, block, standings, part))
      return false;
  }
  part->bytes += part->exits.count * BYTES_OF_AN_EXIT;
  part->offer.gain =
      (uint32_t)min_u64(scale_saturating(saved, FULL_GAIN / 2, start->count), FULL_GAIN);
  return part->offer.gain && part->offer.cost <= LARGEST_COST && part->bytes <= LARGEST_PART;
}
