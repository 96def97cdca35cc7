// Which functions come to mprotect within a few calls. It is asked of every function of an image,
// so it only reads their calls.
#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

enum {
  LONGEST_HELPER = 512, // In bytes.
  DEEPEST_HELPER = 3,
};

static bool is_outward(const struct instruction *instruction, const struct region *region) {
  return is_call(instruction) || instruction->kind == KIND_INDIRECT_JUMP ||
         (is_direct_branch(instruction) && instruction->target - region->address >= region->size);
}

static bool leads_to_change(struct flow *flow, const struct instruction *instruction,
                            const struct region *region, unsigned levels);

// Of a long function, only the direct calls in the first part count.
static bool wraps_change(struct flow *flow, uint64_t function, unsigned levels) {
  struct known_wrapper *known = &flow->wrappers[memo_slot(mix(function, levels))];
  if (known->function == function && known->levels == levels)
    return known->changes_access;
  const struct region region = function_around(flow->input, function, LONGEST_HELPER);
  uint64_t size = region.address + region.size - function;
  unsigned further = size <= LONGEST_HELPER ? levels - 1 : 0;
  uint64_t end = function + min_u64(size, LONGEST_HELPER);
  bool changes = false;
  struct instruction instruction;
  for (uint64_t at = function; at < end && !changes; at = end_of(&instruction)) {
    input_decode(flow->input, at, &instruction);
    changes = leads_to_change(flow, &instruction, &region, further);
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

bool may_help_patcher(struct walk *walk, uint64_t function) {
  uint32_t size = function_around(walk->input, function, LONGEST_WRAPPER).size;
  return size && walk->state.entered <= DEEPEST_HELPER &&
         (size <= LONGEST_WRAPPER || wraps_change(walk->flow, function, DEEPEST_HELPER));
}
