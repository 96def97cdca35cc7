// To patch code, a program rounds an address down to its page, and makes that writable and
// executable. A compiler that runs in a program has no need to round, since it maps its own pages.
// So that is a sign in itself, by whatever way the address has come. It is found by reading the few
// functions that call mprotect straight through, with their short callees.
#include "worker/evidence/walk.h"

#include <sys/mman.h>

#include "worker/ir/target.h"

enum {
  LONGEST_HELPER = 512, // In bytes.
  DEEPEST_HELPER = 3,
  HELPER_BUDGET = 2000, // In instructions, for each call that the function itself makes.
  PAGE = 4096,
};

// Nobody rounds up to reach a function, and the stack and variables hold none.
static bool may_be_in_code(struct walk *walk, const struct value *value) {
  struct value stack_pointer = state_get(&walk->state, walk->hooks->stack_pointer);
  if (is_plain(value, VALUE_ADDRESS) && !is_code_address(walk->input, value->origin))
    return false;
  return (value->offset + 1) % PAGE && identity_of(value) != identity_of(&stack_pointer);
}

// A remainder may be taken away by negating and adding it.
struct value with_rounding(struct walk *walk, const struct step *step, struct value result) {
  if (!walk->seeks_patcher)
    return result;
  if (step->base == STEP_NOTHING) {
    result.flags |= step->kind == STEP_DIFFERENCE ? IS_SUBTRACTED : 0;
    return result;
  }
  struct value left = state_get(&walk->state, step->base);
  struct value right = state_get(&walk->state, step->index);
  bool rounds = step->kind == STEP_SUM
                    ? step->index != STEP_NOTHING && (left.flags | right.flags) & IS_SUBTRACTED
                    : step->kind == STEP_MASK || !is_number(&right);
  if (rounds)
    result.may_be_code_page = (is_number(&left) || may_be_in_code(walk, &left)) &&
                              (is_number(&right) || may_be_in_code(walk, &right));
  return result;
}

// A variable counts for its first value. Whoever asks for PROT_GROWSDOWN means the stack.
void note_access_change(struct walk *walk, struct value pages, struct value access) {
  uint64_t bits = is_number(&access) ? amount_of(&access) : 0;
  if (access.kind == VALUE_ADDRESS && access.form == FORM_CONTENT)
    bits = (uint64_t)number_at(walk->input, loaded_from(&access), access.width);
  if (pages.may_be_code_page && bits <= UINT8_MAX)
    walk->granted |= (unsigned)bits;
}

static bool is_outward(const struct instruction *instruction, const struct region *region) {
  return is_call(instruction) || instruction->kind == KIND_INDIRECT_JUMP ||
         (is_direct_branch(instruction) && instruction->target - region->address >= region->size);
}

// From the address on. Its size is zero unless that is short.
static struct region helper_at(const struct input *input, uint64_t address) {
  struct region region = function_around(input, address, LONGEST_HELPER);
  uint64_t size = region.address + region.size - address;
  return (struct region){address, size <= LONGEST_HELPER ? (uint32_t)size : 0, SKIP_NONE};
}

static bool leads_to_change(struct flow *flow, const struct instruction *instruction,
                            const struct region *region, unsigned levels);

static bool wraps_change(struct flow *flow, uint64_t function, unsigned levels) {
  struct known_wrapper *known = &flow->wrappers[memo_slot(mix(function, levels))];
  if (known->function == function && known->levels == levels)
    return known->changes_access;
  const struct region region = helper_at(flow->input, function);
  bool changes = false;
  struct instruction instruction;
  for (uint64_t at = function; at < function + region.size && !changes; at = end_of(&instruction)) {
    input_decode(flow->input, at, &instruction);
    changes = leads_to_change(flow, &instruction, &region, levels - 1);
  }
  *known = (struct known_wrapper){function, (uint8_t)levels, changes};
  return changes;
}

static bool leads_to_change(struct flow *flow, const struct instruction *instruction,
                            const struct region *region, unsigned levels) {
  if (!is_outward(instruction, region))
    return instruction->flags & IS_SYSTEM_CALL;
  struct slot called = slot_called(flow->slots, instruction);
  return may_change_access(called.function) ||
         (levels && called.pointer && wraps_change(flow, called.pointer, levels));
}

bool may_patch_code(struct flow *flow, const struct scanned_region *scanned) {
  const struct region region = scanned_extent(scanned);
  unsigned levels = flow->slots->may_change_access ? DEEPEST_HELPER : 0;
  for (size_t i = 0; i < scanned->count; i++)
    if (leads_to_change(flow, &scanned->instructions[i], &region, levels))
      return true;
  return false;
}

static bool read_through(struct walk *walk, const struct region *region, unsigned depth);

// Returns whether its result may be a page of code.
static bool read_callee(struct walk *walk, const struct instruction *call, unsigned depth) {
  struct value target = target_of(walk, call);
  if (target.kind == VALUE_LIBRARY)
    call_library(walk, slot_at(walk->slots, target.origin).function);
  if (!is_plain(&target, VALUE_ADDRESS) || depth == DEEPEST_HELPER)
    return false;
  const struct region callee = helper_at(walk->input, amount_of(&target));
  struct state before;
  state_copy(&before, &walk->state);
  bool gives_page = read_through(walk, &callee, depth + 1);
  state_copy(&walk->state, &before);
  return gives_page;
}

// What follows a jump or a return is taken to be reached from the last branch.
static bool read_through(struct walk *walk, const struct region *region, unsigned depth) {
  struct state *state = &walk->state;
  struct state branched;
  state_copy(&branched, state);
  bool gives_page = false;
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size;
       at = end_of(&instruction)) {
    walk->helper_budget = depth ? walk->helper_budget : HELPER_BUDGET;
    state->address = at;
    if (!walk->helper_budget || !take_steps(walk, &instruction))
      break;
    walk->helper_budget--;
    bool gets_page = is_outward(&instruction, region) && read_callee(walk, &instruction, depth);
    pass_by(walk, &instruction);
    if (gets_page && is_call(&instruction))
      state_set(state, walk->hooks->result, (struct value){at, .may_be_code_page = true});
    if (instruction.kind == KIND_BRANCH) {
      state_copy(&branched, state);
    } else if (ends_block(&instruction)) {
      gives_page |= gets_page || state_get(state, walk->hooks->result).may_be_code_page;
      if (instruction.kind != KIND_JUMP || is_outward(&instruction, region))
        state_copy(state, &branched);
    }
  }
  return gives_page;
}

// Where no page may be both at once, one call makes it writable and the next executable.
bool patches_code(struct flow *flow, const struct region *function) {
  struct walk *walk = walk_start(flow, 0, function->address, 0);
  walk->seeks_patcher = true;
  read_through(walk, function, 0);
  return walk->granted & PROT_WRITE && walk->granted & PROT_EXEC;
}
