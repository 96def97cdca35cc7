// Old code stays valid, apart from the jump that leads from an entry to its copy. That may only
// overwrite bytes which nothing else runs, reads or patches. An entry without enough such room
// stays as it is, and other copies still call its copy.
#include "worker/emit/emission.h"

#include "worker/ir/dataflow.h"
#include "worker/ir/target.h"

#define PATCHED_WAYS (ENTERED_BY_CALL | ENTERED_BY_LABEL)

// The end of the function and of the padding that follows it, as far as a patch could reach.
static uint64_t end_of_padding(const struct function *function) {
  uint64_t limit = function->end + min_u64(function->task->gap, LONGEST_PATCH);
  struct bytes code = input_code_from(function->input, function->address);
  uint64_t address = function->end;
  while (address < limit && address - function->address < code.size) {
    size_t offset = address - function->address;
    struct instruction filler;
    function->target->decode((struct bytes){code.data + offset, code.size - offset}, address,
                             &filler);
    if ((filler.kind != KIND_NOP && filler.kind != KIND_TRAP) ||
        end_of(&filler) > function->end + function->task->gap)
      break;
    address = end_of(&filler);
  }
  return address;
}

// A number that merely equals an address in the middle of an instruction is no reference to it.
static bool is_coincidence(const struct function *function, const struct reference *reference) {
  return reference->kind == REFERENCE_FIXED && reference->target < function->end &&
         instruction_at(function, reference->target) == NO_INDEX;
}

// Whether the function forms one of its own addresses, at a fixed one as a number or a
// displacement. Counts the labels of it that data holds.
static bool forms_label(const struct function *function, size_t *stored) {
  vector_each (reference, &function->task->references) {
    bool is_own = is_inside(function, reference->source);
    bool is_label = reference->target > function->address &&
                    instruction_at(function, reference->target) != NO_INDEX;
    bool is_number = reference->kind == REFERENCE_FIXED || reference->kind == REFERENCE_READ;
    if (is_own && (reference->kind == REFERENCE_ADDRESS || (is_number && is_label)))
      return true;
    *stored += is_label && (reference->kind == REFERENCE_POINTER ||
                            (reference->kind == REFERENCE_FIXED && !reference->source));
  }
  return false;
}

static bool jumps_through_thunk(const struct function *function) {
  vector_each (instruction, &function->instructions)
    if (is_direct_branch(instruction) && !is_inside(function, instruction->target) &&
        input_is_jump_thunk(function->input, instruction->target))
      return true;
  return false;
}

static bool only_moves_stack(struct function *function, uint64_t end) {
  register_set stack = REGISTER_BIT(function->target->steps->stack_pointer);
  for (uint32_t i = 0; end <= function->end && effects_of(function, i)->writes == stack; i++)
    if (end_of(&function->instructions.items[i]) >= end)
      return true;
  return false;
}

// Whether the first block still saves registers where a patch ends. No label lies before that.
static bool has_long_prologue(struct function *function) {
  const struct block *first = function->blocks.items;
  const struct instruction *start = function->instructions.items;
  uint64_t end = (start->flags & IS_LANDING_MARKER ? end_of(start) : start->address) +
                 function->target->patch_size;
  if (!function->fde)
    return only_moves_stack(function, end);
  return first->size &&
         unwind_state_at(&function->unwind, last_instruction(function, first)->address)
                 ->rule_count > unwind_state_at(&function->unwind, end - 1)->rule_count;
}

// Whether the function may jump to a sum that leads to any of its instructions: of an offset and
// one of its own addresses, or of a table in a form that the scan does not read. A sum that passes
// through memory looks like any pointer. Many stored labels are then taken for a switch's.
static bool computes_jumps(struct function *function) {
  size_t stored = 0;
  bool is_formed = forms_label(function, &stored);
  if ((is_formed || stored) && (function->has_computed_jump || jumps_through_thunk(function)))
    return true;
  bool has_one_base = is_formed || stored == 1;
  return (function->has_computed_jump || (function->has_unknown_jump && has_one_base)) &&
         !has_long_prologue(function);
}

// The regions into whose middle the function jumps, as a split-off part does to go back.
static address_vector list_other_parts(const struct function *function) {
  address_vector parts = {0};
  vector_each (instruction, &function->instructions) {
    const struct region *part =
        is_direct_branch(instruction) && !is_inside(function, instruction->target)
            ? input_region_around(function->input, instruction->target)
            : NULL;
    if (part && part->address != instruction->target)
      vector_push(function->arena, &parts, part->address);
  }
  vector_sort(&parts);
  return parts;
}

static bool forms_from_outside(const struct function *function, const struct reference *reference) {
  return (reference->kind == REFERENCE_ADDRESS || reference->kind == REFERENCE_FIXED) &&
         reference->source && !is_inside(function, reference->source) &&
         instruction_at(function, reference->target) != NO_INDEX;
}

// Whether another part of the same function may add offsets to an address in this one. Any code
// that forms a label is such a part. The start is also formed by whoever wants a pointer.
static bool has_base_for_others(struct function *function) {
  address_vector parts = list_other_parts(function);
  vector_each (reference, &function->task->references) {
    if (!forms_from_outside(function, reference))
      continue;
    const struct region *former = input_region_around(function->input, reference->source);
    if (reference->target != function->address || (former && vector_find(&parts, former->address)))
      return !has_long_prologue(function);
  }
  return false;
}

// The addresses of the original at which something may start to run or read.
static address_vector list_used_addresses(struct function *function) {
  struct arena *arena = function->arena;
  address_vector used = {0};
  vector_each (reference, &function->task->references)
    if (!is_coincidence(function, reference))
      vector_push(arena, &used, reference->target);
  vector_each (entry, &function->entries)
    vector_push(arena, &used, entry->address);
  // Patches lie at the last such entry or before.
  uint64_t horizon = function->address;
  vector_each (entry, &function->entries)
    if (entry->ways & PATCHED_WAYS)
      horizon = entry->address + LONGEST_PATCH;
  vector_each (instruction, &function->instructions)
    if (is_direct_branch(instruction) &&
        instruction->target - function->address < horizon - function->address)
      vector_push(arena, &used, instruction->target);
  vector_each (dispatch, &function->dispatches)
    vector_each (target, &dispatch->targets)
      if (*target < horizon)
        vector_push(arena, &used, *target);
  vector_each (fixup, &function->fragment.fixups)
    if (fixup->base >= BASE_ORIGINAL &&
        fixup->target - function->address < horizon - function->address)
      vector_push(arena, &used, fixup->target);
  vector_sort(&used);
  return used;
}

static bool forbids_veneer(const struct function *function, uint64_t entry) {
  return has_far_copy(function) &&
         (function->task->passes_scratch || may_read_veneer_scratch(function->input, entry));
}

static uint16_t room_at(struct function *function, const struct function_entry *entry,
                        const address_vector *used) {
  uint64_t address = entry->address;
  if (is_referenced(function, address,
                    REFERENCE_BIT(REFERENCE_READ) | REFERENCE_BIT(REFERENCE_PROBE)))
    return 0;
  uint64_t end = address + LONGEST_PATCH;
  size_t next = vector_lower_bound(used, address + 1);
  if (next < used->count)
    end = min_u64(end, used->items[next]);
  if (end > function->end)
    end = min_u64(end, end_of_padding(function));
  // A computed jump can lead to any instruction. A veneer needs more room than one gives.
  if (!(entry->ways & ENTERED_BY_CALL) || computes_jumps(function) ||
      has_base_for_others(function) || forbids_veneer(function, address))
    end = min_u64(end, end_of(&function->instructions.items[instruction_at(function, address)]));
  return (uint16_t)(end - address);
}

// A guard that fails goes to the original of its load, and must not be sent back from there.
static bool is_fallback(const struct function *function, uint64_t address) {
  vector_each (dispatch, &function->dispatches)
    if (function->instructions.items[dispatch->load].address == address)
      return needs_guard(dispatch);
  return false;
}

// Whether anything but a jump from other old code may lead into the original, or read it.
static bool needs_original(struct function *function) {
  const unsigned jumps = REFERENCE_BIT(REFERENCE_JUMP) | REFERENCE_BIT(REFERENCE_TABLE);
  const unsigned labels = REFERENCE_BIT(REFERENCE_FIXED) | REFERENCE_BIT(REFERENCE_POINTER);
  bool has_labels = false;
  vector_each (reference, &function->task->references) {
    unsigned kind = REFERENCE_BIT(reference->kind);
    if (reference->target == function->address || reference->target >= function->end ||
        kind & jumps)
      continue;
    if (!(kind & labels) || !function->dispatches.count || function->has_unknown_jump)
      return true;
    has_labels = true;
  }
  vector_each (fixup, &function->fragment.fixups)
    if (fixup->base >= BASE_ORIGINAL && is_inside(function, fixup->target) &&
        (fixup->base == BASE_ORIGINAL || !vector_find(&function->entries, fixup->target)))
      return true;
  return (function->entries.items[0].ways & ENTERED_BY_CALL &&
          !function->fragment.entries.items[0].room) ||
         function->has_computed_jump ||
         (function->has_unknown_jump &&
          (has_labels || !(function->entries.items[0].ways & ENTERED_BY_CALL)));
}

// Whether a patch may cover any of the instruction, or anything but itself uses its bytes.
static bool must_stay(const struct function *function, const struct instruction *instruction,
                      const address_vector *used) {
  size_t next = vector_lower_bound(used, instruction->address + 1);
  if (next < used->count && used->items[next] < end_of(instruction))
    return true;
  // A patch never reaches the next entry, so only the latest matters.
  size_t later = vector_lower_bound(&function->fragment.entries, instruction->address + 1);
  const struct entry *entry = &function->fragment.entries.items[later - 1];
  return instruction->address < entry->address + entry->room ||
         is_referenced(function, instruction->address, REFERENCE_BIT(REFERENCE_READ));
}

// Where the original may still run, its calls need not pass their callees' old entries.
static void list_old_calls(struct function *function, const address_vector *used) {
  for (uint32_t i = 0; i < function->instructions.count; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (!instruction->body && function->as_built.block_of[i] != NO_INDEX &&
        is_direct_transfer(instruction) && !is_inside(function, instruction->target) &&
        !must_stay(function, instruction, used))
      vector_push(function->arena, &function->fragment.old_calls,
                  {instruction->address, instruction->target});
  }
}

void choose_patches(struct function *function) {
  address_vector used = list_used_addresses(function);
  for (size_t i = 0; i < function->entries.count; i++) {
    const struct function_entry *way_in = &function->entries.items[i];
    struct entry *entry = &function->fragment.entries.items[i];
    if (way_in->ways & PATCHED_WAYS && !is_fallback(function, entry->address))
      entry->room = room_at(function, way_in, &used);
    if (entry->room < function->target->patch_size)
      entry->room = 0;
  }
  spare_entries(function);
  bool retargets = switch_on(function->recipe, SWITCH_RETARGET_CALLS);
  function->fragment.needs_original =
      (retargets || switch_on(function->recipe, SWITCH_TRAP_OLD_CODE)) && needs_original(function);
  if (function->fragment.needs_original && retargets)
    list_old_calls(function, &used);
}
