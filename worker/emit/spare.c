// Calls through pointers and from other images arrive at the old entry, and threaded code at the
// old label, where a jump to the copy is one taken branch more. Many small functions and handlers,
// and most code written in assembly, are so straight that their copies save no more than that.
// Control is then left to run the original.
//
// A debugger sets a line's breakpoint in one place, so with line tables only one of them may run.
#include "worker/emit/emission.h"

#include "worker/counts/counts.h"

enum {
  // Fewer say little of the usual path, and their jumps cost nothing.
  LEAST_ARRIVALS = 1000,
  LONGEST_HANDLER = 64, // In blocks.
  BRANCHES_OF_A_CALL = 2,
};

// From the original, a direct transfer takes a jump more in the PLT, and at an old entry too unless
// it is aimed at the copy. That is not done in a function that is skipped.
static bool takes_detour(const struct function *function, uint64_t target) {
  return !switch_on(function->recipe, SWITCH_RETARGET_CALLS) ||
         switch_on(function->recipe, SWITCH_KEEP_BREAKPOINTS) ||
         input_is_in_plt(function->input, target);
}

static uint64_t count_detours_of_calls(const struct function *function, const struct block *block) {
  uint64_t detours = 0;
  for (uint32_t i = block->first; i < block->first + block->size; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    detours += instruction->kind == KIND_CALL && takes_detour(function, instruction->target);
  }
  return detours;
}

static uint64_t count_detours(const struct function *function, const struct block *block) {
  uint64_t count = multiply_saturating(count_detours_of_calls(function, block), block->count);
  for (uint32_t i = 0; i < block->edge_count; i++) {
    const struct edge *edge = &edges_of(function, block)[i];
    if (edge->to == NO_INDEX && edge->kind != EDGE_EXIT && !edge->is_unlikely &&
        takes_detour(function, edge->address))
      count = add_saturating(count, edge->count);
  }
  return count;
}

static uint64_t branches_saved_by_copy(const struct function *function) {
  const struct fragment_figures *figures = &function->fragment.figures;
  uint64_t original =
      add_saturating(figures->taken_branches_before,
                     multiply_saturating(figures->inlined_calls, BRANCHES_OF_A_CALL));
  vector_each (index, &function->order)
    original = add_saturating(original, count_detours(function, &function->blocks.items[*index]));
  return original - min_u64(original, figures->taken_branches_after);
}

// With line tables the copy is given up instead, unless direct calls would reach it, by a gate too.
static void spare_start(struct function *function) {
  const unsigned direct = REFERENCE_BIT(REFERENCE_CALL) | REFERENCE_BIT(REFERENCE_TAIL_CALL);
  uint64_t calls = function->fragment.figures.entries;
  if (!(function->entries.items[0].ways & ENTERED_BY_CALL) || calls < LEAST_ARRIVALS ||
      branches_saved_by_copy(function) > calls)
    return;
  if (!switch_on(function->recipe, SWITCH_KEEP_BREAKPOINTS))
    function->fragment.entries.items[0].room = 0;
  else if (!function->gated_stub && !is_referenced(function, function->address, direct))
    skip_function(function, SKIP_NOTHING_TO_GAIN);
}

static const struct edge *usual_edge(const struct function *function, const struct block *block) {
  const struct edge *usual = edges_of(function, block);
  for (uint32_t i = 1; i < block->edge_count; i++)
    if (edges_of(function, block)[i].count > usual->count)
      usual = &edges_of(function, block)[i];
  return usual;
}

static bool is_inlined(const struct function *function, const struct block *block) {
  return function->instructions.items[block->first].body;
}

// Follows the usual path from a label to the jump that leads back to old code. A cloned dispatch
// does not, so from there on the copy saves without end.
static bool repays_jump(const struct function *function, uint32_t index) {
  uint64_t saved = 0;
  for (unsigned step = 0; index != NO_INDEX && function->blocks.items[index].count; step++) {
    const struct block *block = &function->blocks.items[index];
    const struct edge *edge = usual_edge(function, block);
    saved += count_detours_of_calls(function, block) + (edge->kind == EDGE_TAKEN);
    if (saved > 1 || edge->kind == EDGE_TABLE || is_inlined(function, block) ||
        step == LONGEST_HANDLER)
      return true;
    index = edge->to;
  }
  return false;
}

static void spare_labels(struct function *function) {
  if (switch_on(function->recipe, SWITCH_KEEP_BREAKPOINTS) ||
      function->fragment.figures.indirect_jumps < LEAST_ARRIVALS)
    return;
  for (size_t i = 0; i < function->entries.count; i++) {
    const struct function_entry *entry = &function->entries.items[i];
    if (entry->ways == ENTERED_BY_LABEL && !repays_jump(function, entry->block))
      function->fragment.entries.items[i].room = 0;
  }
}

void spare_entries(struct function *function) {
  const struct recipe *recipe = function->recipe;
  if (!switch_on(recipe, SWITCH_SPARE_ENTRIES) || switch_on(recipe, SWITCH_EAGER) ||
      !has_exact_counts(function))
    return;
  spare_start(function);
  spare_labels(function);
}
