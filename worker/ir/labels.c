// The labels of computed gotos keep their addresses, so a jump to one that the program has stored
// leads into old code. From each label, the first instructions that a jump can replace become
// entries. Only ever one instruction is overwritten, since the program may add to a label, and so
// arrive at any.
#include "worker/ir/graph.h"

#include "worker/ir/target.h"

static bool is_interior_pointer(const struct function *function,
                                const struct reference *reference) {
  return reference->kind == REFERENCE_POINTER && reference->target != function->address &&
         reference->target < function->end;
}

// Whether another pointer into the function is stored right beside this one. A lone pointer may
// well lead to data among the code.
static bool is_in_table(const address_vector *slots, uint64_t slot) {
  size_t index = vector_lower_bound(slots, slot);
  return (index > 0 && slot - slots->items[index - 1] == sizeof(uint64_t)) ||
         (index + 1 < slots->count && slots->items[index + 1] - slot == sizeof(uint64_t));
}

// Constants may decode too, but they then branch to nowhere, or run off the function's end.
static bool is_all_code(const struct function *function) {
  uint8_t last_kind = KIND_NOP;
  vector_each (instruction, &function->instructions) {
    if (instruction->kind == KIND_INVALID ||
        (is_direct_branch(instruction) && !input_code_at(function->input, instruction->target)))
      return false;
    last_kind = instruction->kind == KIND_NOP ? last_kind : instruction->kind;
  }
  if (last_kind == KIND_PLAIN || last_kind == KIND_BRANCH)
    return false;
  vector_each (reference, &function->task->references)
    if (reference->kind == REFERENCE_READ && reference->target < function->end)
      return false;
  return true;
}

static index_vector list_labels(const struct function *function) {
  address_vector slots = {0};
  vector_each (reference, &function->task->references)
    if (is_interior_pointer(function, reference))
      vector_push(function->arena, &slots, reference->source);
  vector_sort(&slots);
  index_vector labels = {0};
  if (!slots.count)
    return labels;
  vector_each (reference, &function->task->references)
    if (is_interior_pointer(function, reference) && is_in_table(&slots, reference->source))
      vector_push(function->arena, &labels, instruction_at(function, reference->target));
  return labels;
}

static bool may_replace(const struct function *function, const struct instruction *instruction) {
  return instruction->size >= function->target->patch_size && instruction->kind != KIND_NOP &&
         !(instruction->flags & IS_LANDING_MARKER);
}

// A jump just before an indirect one would be of no use.
static bool only_leaves(const struct instruction *instruction) {
  return instruction->kind > KIND_JUMP;
}

bool add_label_entries(struct function *function) {
  if (!switch_on(function->recipe, SWITCH_REDIRECT_LABELS))
    return true;
  index_vector pending = list_labels(function);
  bool has_jump_without_clone = function->indirect_jumps > function->dispatches.count;
  if (!pending.count || !has_jump_without_clone || !is_all_code(function))
    return true;
  bool *is_passed = arena_new_array(function->arena, bool, function->instructions.count);
  while (pending.count) {
    uint32_t index = pending.items[--pending.count];
    if (index >= function->instructions.count || is_passed[index])
      continue;
    is_passed[index] = true;
    const struct instruction *instruction = &function->instructions.items[index];
    if (only_leaves(instruction))
      continue;
    if (may_replace(function, instruction)) {
      vector_push(function->arena, &function->entries,
                  {.address = instruction->address, .ways = ENTERED_BY_LABEL});
      continue;
    }
    if (is_direct_branch(instruction))
      vector_push(function->arena, &pending, instruction_at(function, instruction->target));
    if (instruction->kind != KIND_JUMP)
      vector_push(function->arena, &pending, index + 1);
  }
  merge_entries(function);
  return build_graph(function) && resolve_dispatches(function);
}
