#include "worker/counts/pointer_calls.h"

#include "worker/ir/calls.h"
#include "worker/ir/dataflow.h"
#include "worker/ir/stubs.h"
#include "worker/ir/target.h"

enum {
  LEAST_HITS_PER_MISS = 3,
};

static bool is_tail_call(const struct function *function, const struct instruction *jump) {
  if (!function->fde || function->has_computed_jump ||
      !(function->entries.items[0].ways & ENTERED_BY_CALL) || has_named_place(function))
    return false;
  vector_each (dispatch, &function->dispatches)
    if (&function->instructions.items[dispatch->jump] == jump)
      return false;
  return has_initial_frame(function, jump->address);
}

// Whether the code before the transfer sets the flags and no register, and does not use them
// itself.
static bool prepares_flags(struct function *function, uint32_t transfer) {
  const register_set flags = REGISTER_BIT(FLAGS_REGISTER);
  for (uint32_t i = transfer; i-- > 0;) {
    if (function->instructions.items[i].kind > KIND_NOP)
      break;
    const struct effects *effects = effects_of(function, i);
    if ((effects->reads | effects->writes) & flags)
      return effects->writes == flags;
  }
  return false;
}

// Nothing is known of what a wrong guess calls, so the image and the caller must vouch for it.
static bool may_overwrite_flags(struct function *function, uint32_t instruction) {
  const struct instruction *transfer = &function->instructions.items[instruction];
  return !function->task->passes_scratch && !prepares_flags(function, instruction) &&
         !(is_call(transfer) && may_read_flags_at(function, end_of(transfer)));
}

bool is_pointer_call(struct function *function, uint32_t instruction) {
  const struct instruction *transfer = &function->instructions.items[instruction];
  return (transfer->kind == KIND_INDIRECT_CALL ||
          (transfer->kind == KIND_INDIRECT_JUMP && is_tail_call(function, transfer))) &&
         function->target->calls->is_plain_transfer(function, transfer) &&
         may_overwrite_flags(function, instruction);
}

bool may_guess(struct function *function, uint32_t instruction) {
  return is_direct_transfer(&function->instructions.items[instruction])
             ? may_overwrite_flags(function, instruction)
             : is_pointer_call(function, instruction);
}

// Returns the weight of all targets. A call that ends its block also has a record for going on.
static uint64_t weigh_targets(const count_vector *records, const struct instruction *transfer,
                              uint64_t rate, unsigned bits, struct guess *best) {
  count_vector own;
  vector_slice(&own, records, transfer->address, transfer->address + 1);
  uint64_t total = 0;
  vector_each (record, &own) {
    if (!record->to || (is_call(transfer) && record->to == end_of(transfer)))
      continue;
    uint64_t hits = shift_rounding_up((unsigned __int128)record->count * rate, bits);
    total = add_saturating(total, hits);
    if (hits > best->hits) {
      best->target = record->to;
      best->hits = hits;
    }
  }
  return total;
}

struct guess usual_target(const struct function *function, uint64_t address) {
  const struct counts *counts = &function->task->counts;
  uint32_t index = instruction_at(function, address);
  const struct instruction *transfer = &function->instructions.items[index];
  struct guess guess = {
      .count = max_u64(function->blocks.items[function->as_built.block_of[index]].count, 1)};
  if (is_direct_transfer(transfer))
    return (struct guess){own_function_behind(function, transfer->target), guess.count,
                          guess.count};
  uint64_t leads = weigh_targets(&counts->edges, transfer, 1, counts_exact_bits(counts), &guess);
  // Merged profiles may have voted for different targets.
  guess.hits -= min_u64(guess.hits, leads - guess.hits);
  // A vote gives the lead, in which each miss has also cancelled a hit.
  guess.hits = guess.hits ? guess.hits / 2 + guess.count / 2 + (guess.count & 1) : 0;
  weigh_targets(&counts->branches, transfer, EXECUTIONS_PER_BRANCH_RECORD,
                counts_sampled_bits(counts), &guess);
  guess.hits = min_u64(guess.hits, guess.count);
  if (guess.hits / LEAST_HITS_PER_MISS < guess.count - guess.hits &&
      !switch_on(function->recipe, SWITCH_EAGER))
    guess.target = 0;
  return guess;
}
