// Signs, in a function and the references to it, that the program knows more of it than its entry.
#include "worker/ir/graph.h"

#include "worker/ir/target.h"

enum {
  ROUND_NUMBER = 256, // An immediate that is a multiple of this is more likely a size or a mask.
  LONGEST_SIGNATURE = 16,
  RETURN_SLACK = 16, // As in libgo's `canrecover`.
};

// A start-up routine may keep a jump to `main` after its last call, and pass on that jump's
// address.
static bool is_thunk(const struct function *function, uint32_t index) {
  const struct instruction *last = vector_last(&function->instructions);
  const struct instruction *next = &function->instructions.items[index];
  while (next < last && (next->kind == KIND_NOP || next->flags & IS_LANDING_MARKER))
    next++;
  return next->kind == KIND_JUMP && !is_inside(function, next->target);
}

// gccgo's `recover` compares a return address with a label a little after the call, where the
// arguments have been popped. A computed goto would account for such a label.
static bool marks_return(const struct function *function, uint32_t index) {
  const struct instruction *items = function->instructions.items;
  for (uint32_t i = index; i && items[index].address - items[i].address <= RETURN_SLACK; i--)
    if (is_call(&items[i - 1]))
      return i == index || !function->indirect_jumps;
  return false;
}

static bool is_system_call(const struct function *function, uint32_t index) {
  return function->instructions.items[index].flags & IS_SYSTEM_CALL;
}

static bool is_formed_by_code(const struct reference *reference) {
  return reference->kind == REFERENCE_ADDRESS ||
         (reference->kind == REFERENCE_FIXED && reference->source);
}

// The kernel sees where a system call is made, and a seccomp filter may allow only that one place.
static bool has_named_system_call(const struct function *function) {
  vector_each (reference, &function->task->references) {
    uint32_t index =
        is_formed_by_code(reference) ? instruction_at(function, reference->target) : NO_INDEX;
    if (index != NO_INDEX && index &&
        (is_system_call(function, index - 1) || is_system_call(function, index)))
      return true;
  }
  return false;
}

// A bare word of data may be a number, so that counts only where it would be a return address.
static enum skip_reason why_named(const struct function *function,
                                  const struct reference *reference) {
  uint32_t index = instruction_at(function, reference->target);
  if (index == NO_INDEX || !index)
    return SKIP_NONE;
  bool follows_call = is_call(&function->instructions.items[index - 1]);
  bool is_formed = is_formed_by_code(reference);
  bool is_own = is_inside(function, reference->source);
  if (is_own && (!is_formed || is_thunk(function, index)))
    return SKIP_NONE;
  if (is_own && marks_return(function, index))
    return SKIP_RETURN_ADDRESS_FORMED;
  bool in_data = reference->kind == REFERENCE_POINTER ||
                 (reference->kind == REFERENCE_FIXED && !reference->source);
  if (in_data && follows_call)
    return SKIP_RETURN_ADDRESS_NAMED;
  bool sure = reference->kind == REFERENCE_POINTER || reference->kind == REFERENCE_ADDRESS ||
              (is_formed && reference->target % ROUND_NUMBER);
  return sure && function->as_built.block_of[index] != NO_INDEX ? SKIP_INSTRUCTION_NAMED
                                                                : SKIP_NONE;
}

static bool is_followed_by_padding(const struct function *function) {
  struct bytes code = input_code_from(function->input, function->address);
  size_t size = function->end - function->address;
  struct instruction next = {0};
  if (size < code.size)
    function->target->decode((struct bytes){code.data + size, code.size - size}, function->end,
                             &next);
  return next.kind == KIND_NOP || next.kind == KIND_TRAP;
}

static bool is_end_named_from_outside(const struct function *function, unsigned kinds) {
  reference_vector references;
  vector_slice(&references, &function->task->references, function->end, function->end + 1);
  vector_each (reference, &references)
    if (kinds & REFERENCE_BIT(reference->kind) && !is_inside(function, reference->source))
      return true;
  return false;
}

// Code that is known by both its ends is a template, which the program copies. But the end may also
// be the start of something else, such as the function's constants, or the label of a case that
// cannot happen.
static bool is_template(const struct function *function) {
  const unsigned formed = REFERENCE_BIT(REFERENCE_ADDRESS);
  const unsigned named = formed | REFERENCE_BIT(REFERENCE_POINTER) |
                         REFERENCE_BIT(REFERENCE_FIXED) | REFERENCE_BIT(REFERENCE_EXPORT);
  if (!function->task->gap || !is_referenced(function, function->end, named))
    return false;
  if (is_referenced(function, function->end, formed) &&
      is_referenced(function, function->address, formed))
    return true;
  return is_referenced(function, function->address, named) &&
         is_end_named_from_outside(function, named) && is_followed_by_padding(function) &&
         !function->indirect_jumps;
}

// The places that the function's jump tables lead to or count from, in order.
static address_vector list_cases(const struct function *function) {
  address_vector cases = {0};
  vector_each (dispatch, &function->dispatches) {
    vector_push(function->arena, &cases, dispatch->base);
    vector_append(function->arena, &cases, dispatch->targets.items, dispatch->targets.count);
  }
  vector_sort(&cases);
  return cases;
}

// Labels of computed gotos and jump tables are named so. Where no indirect jump can account for a
// name, it is likely that a signal handler or a runtime compares the program counter with it.
static enum skip_reason why_any_named(const struct function *function) {
  if (function->has_unknown_jump || (!function->dispatches.count && function->indirect_jumps))
    return SKIP_NONE;
  address_vector cases = list_cases(function);
  vector_each (reference, &function->task->references) {
    enum skip_reason reason = why_named(function, reference);
    if (reason && !vector_find(&cases, reference->target))
      return reason;
  }
  return SKIP_NONE;
}

static bool is_hop(const struct instruction *jump) {
  return jump->kind == KIND_JUMP && jump->target > end_of(jump) &&
         jump->target - end_of(jump) <= LONGEST_SIGNATURE;
}

bool may_jump_over_data(const struct input *input, uint64_t entry) {
  struct instruction first;
  input_decode(input, entry, &first);
  if (first.flags & IS_LANDING_MARKER)
    input_decode(input, end_of(&first), &first);
  return is_hop(&first);
}

// clang 14's function sanitizer starts a function with a jump over its signature.
static bool jumps_over_data(const struct function *function) {
  uint32_t index = function->instructions.items[0].flags & IS_LANDING_MARKER ? 1 : 0;
  if (index + 1 >= function->instructions.count)
    return false;
  const struct instruction *jump = &function->instructions.items[index];
  return is_hop(jump) && jump->target < function->end && jump[1].kind != KIND_NOP &&
         function->as_built.block_of[index + 1] == NO_INDEX;
}

// kcfi makes a function's type the operand of an instruction before it, under a symbol of its own.
static bool is_preamble(const struct function *function) {
  if (function->fde || function->task->gap)
    return false;
  size_t real = 0;
  vector_each (instruction, &function->instructions) {
    if (ends_block(instruction) || is_call(instruction))
      return false;
    real += instruction->kind != KIND_NOP;
  }
  return real == 1 && vector_last(&function->instructions)->immediate;
}

bool check_names(struct function *function) {
  if (jumps_over_data(function) || is_preamble(function))
    return skip_function(function, SKIP_DATA_AT_ENTRY);
  if (has_named_system_call(function))
    return skip_function(function, SKIP_INSTRUCTION_NAMED);
  if (!(function->entries.items[0].ways & ENTERED_BY_CALL))
    return true;
  enum skip_reason reason =
      is_template(function) ? SKIP_INSTRUCTION_NAMED : why_any_named(function);
  return !reason || skip_function(function, reason);
}
