// Where control enters a function from outside. An FDE is often only part of a source function,
// so other parts jump into its middle. A place that is missed here keeps leading to the original.
#include "worker/ir/graph.h"

#include "worker/ir/dataflow.h"
#include "worker/ir/target.h"

#define ANY_REFERENCE (~0U)

// Such uses of an FDE's first address show that it is a function. A split-off part that passes for
// one is safe to patch too: its function refers to it, so the scan has read that one's tables.
#define CALL_EVIDENCE                                                                              \
  (REFERENCE_BIT(REFERENCE_CALL) | REFERENCE_BIT(REFERENCE_ADDRESS) |                              \
   REFERENCE_BIT(REFERENCE_POINTER) | REFERENCE_BIT(REFERENCE_EXPORT) |                            \
   REFERENCE_BIT(REFERENCE_SYMBOL) | REFERENCE_BIT(REFERENCE_FIXED) |                              \
   REFERENCE_BIT(REFERENCE_GUESS) | REFERENCE_BIT(REFERENCE_TAIL_CALL))

static void add_entry(struct function *function, uint64_t address, uint32_t way) {
  uint32_t index = instruction_at(function, address);
  if (index != NO_INDEX && function->instructions.items[index].kind != KIND_INVALID)
    vector_push(function->arena, &function->entries, {.address = address, .ways = way});
}

static void merge_entries(struct function *function) {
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
  if (!function->fde)
    return true;
  const struct unwind_state *first = unwind_state_at(&function->unwind, function->address);
  const struct unwind_state *initial = function->unwind.initial;
  return !first->cfa_expression.size && first->cfa_register == initial->cfa_register &&
         first->cfa_offset == initial->cfa_offset;
}

static bool is_called(const struct function *function) {
  return is_referenced(function, function->address, REFERENCE_BIT(REFERENCE_CALL)) ||
         (starts_like_function(function) &&
          is_referenced(function, function->address, CALL_EVIDENCE));
}

static uint32_t way_of(const struct function *function, const struct reference *reference,
                       bool called) {
  bool from_inside = reference->source >= function->address && reference->source < function->end;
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

// Labels may be redirected only if they are used as they are: with arithmetic on one, the program
// could compute an address that has no counterpart in the copy.
static bool only_jumps_to_pointers(struct function *function) {
  bool any = false;
  vector_each (block, &function->blocks) {
    if (last_instruction(function, block)->kind != KIND_INDIRECT_JUMP ||
        block->dispatch != NO_INDEX)
      continue;
    if (!jumps_to_pointer(function, block))
      return false;
    any = true;
  }
  return any;
}

// Whether another pointer into the function is stored right beside this one. A lone pointer may
// well lead to data among the code.
static bool is_in_table(const address_vector *sources, uint64_t source) {
  size_t index = vector_lower_bound(sources, source);
  const uint64_t neighbourhood = sizeof(uint64_t);
  return (index > 0 && source - sources->items[index - 1] <= neighbourhood) ||
         (index + 1 < sources->count && sources->items[index + 1] - source <= neighbourhood);
}

static bool is_interior_pointer(const struct function *function,
                                const struct reference *reference) {
  return reference->kind == REFERENCE_POINTER && reference->target != function->address &&
         reference->target < function->end;
}

static bool add_labels(struct function *function) {
  address_vector sources = {0};
  vector_each (reference, &function->task->references)
    if (is_interior_pointer(function, reference))
      vector_push(function->arena, &sources, reference->source);
  if (sources.count < 2 || !only_jumps_to_pointers(function))
    return false;
  vector_sort(&sources);
  const unsigned harmless = REFERENCE_BIT(REFERENCE_POINTER) | REFERENCE_BIT(REFERENCE_JUMP);
  size_t before = function->entries.count;
  uint64_t decided = 0;
  vector_each (reference, &function->task->references) {
    if (reference->target == decided || !is_interior_pointer(function, reference) ||
        !is_in_table(&sources, reference->source))
      continue;
    decided = reference->target;
    if (!is_referenced(function, decided, ANY_REFERENCE & ~harmless))
      add_entry(function, decided, ENTERED_BY_LABEL);
  }
  bool added = function->entries.count > before;
  merge_entries(function);
  return added;
}

bool add_label_entries(struct function *function) {
  if (!switch_on(function->options, SWITCH_REDIRECT_LABELS) || !add_labels(function))
    return true;
  if (!build_graph(function) || !resolve_dispatches(function))
    return false;
  // The labels' own code has only now been seen. If it computes a jump, they are mere entries.
  if (!only_jumps_to_pointers(function))
    vector_each (entry, &function->entries)
      if (entry->ways & ENTERED_BY_LABEL)
        entry->ways = (entry->ways & ~(uint32_t)ENTERED_BY_LABEL) | ENTERED_BY_JUMP;
  return true;
}
