// Where control enters a function from outside. An FDE is often only part of a source function,
// so other parts jump into its middle. A place that is missed here keeps leading to the original.
#include "worker/ir/graph.h"

// Such uses of an FDE's first address show that it is a function. A split-off part that passes for
// one may be patched too, since the scan notes the branches, tables, labels and landing pads that
// lead into it.
#define CALL_EVIDENCE                                                                              \
  (REFERENCE_BIT(REFERENCE_CALL) | REFERENCE_BIT(REFERENCE_ADDRESS) |                              \
   REFERENCE_BIT(REFERENCE_POINTER) | REFERENCE_BIT(REFERENCE_EXPORT) |                            \
   REFERENCE_BIT(REFERENCE_SYMBOL) | REFERENCE_BIT(REFERENCE_FIXED) |                              \
   REFERENCE_BIT(REFERENCE_POSSIBLE) | REFERENCE_BIT(REFERENCE_TAIL_CALL))

static void add_entry(struct function *function, uint64_t address, uint32_t way) {
  uint32_t index = instruction_at(function, address);
  if (index != NO_INDEX && function->instructions.items[index].kind != KIND_INVALID)
    vector_push(function->arena, &function->entries, {.address = address, .ways = way});
}

void merge_entries(struct function *function) {
  vector_sort(&function->entries);
  size_t kept = 0;
  vector_each (entry, &function->entries) {
    if (kept && function->entries.items[kept - 1].address == entry->address)
      function->entries.items[kept - 1].ways |= entry->ways;
    else
      function->entries.items[kept++] = *entry;
  }
  function->entries.count = kept;
}

// A call leaves a frame that the CIE describes. gcc's cold parts mostly start in another state.
static bool starts_like_function(const struct function *function) {
  return !function->fde ||
         (has_initial_frame(function, function->address) &&
          !unwind_state_at(&function->unwind, function->address)->cfa_expression.size);
}

static bool is_called(const struct function *function) {
  return is_referenced(function, function->address, REFERENCE_BIT(REFERENCE_CALL)) ||
         (starts_like_function(function) &&
          is_referenced(function, function->address, CALL_EVIDENCE));
}

static uint32_t way_of(const struct function *function, const struct reference *reference,
                       bool called) {
  bool from_inside = is_inside(function, reference->source);
  switch (reference->kind) {
  // Data among the code may look like a call into other data, which must not be patched. So a call
  // alone makes no entry, and goes on leading to the original.
  case REFERENCE_EXPORT:
  case REFERENCE_SYMBOL:
    return reference->target == function->address ? 0 : ENTERED_BY_CALL;
  case REFERENCE_JUMP:
  case REFERENCE_TABLE:
    return from_inside ? 0 : ENTERED_BY_JUMP;
  case REFERENCE_FIXED: // In a split-off part: an entry of its function's absolute jump table.
    return called ? 0 : ENTERED_BY_JUMP;
  default:
    return 0;
  }
}

void find_entries(struct function *function) {
  bool called = is_called(function);
  vector_push(function->arena, &function->entries,
              {.address = function->address, .ways = called ? ENTERED_BY_CALL : ENTERED_BY_JUMP});
  vector_each (reference, &function->task->references) {
    uint32_t way = way_of(function, reference, called);
    if (way)
      add_entry(function, reference->target, way);
  }
  vector_each (site, &function->exceptions.sites)
    if (site->landing_pad)
      vector_push(function->arena, &function->entries,
                  {.address = site->landing_pad, .ways = ENTERED_BY_UNWINDER});
  merge_entries(function);
}
