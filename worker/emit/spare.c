// Calls through pointers and from other images arrive at the old entry, where a jump to the copy is
// one taken branch more. Many small functions, and most written in assembly, are so straight that
// their copies save no more than that. Such calls are left to run the original.
#include "worker/emit/emission.h"

#include "worker/counts/counts.h"

enum {
  // Fewer calls say little of a function's usual path, and their jumps cost nothing.
  LEAST_CALLS = 1000,
};

static bool saves_little(const struct function *function) {
  const struct recipe *recipe = function->recipe;
  const struct fragment_figures *figures = &function->fragment.figures;
  return switch_on(recipe, SWITCH_SPARE_ENTRIES) && !switch_on(recipe, SWITCH_EAGER) &&
         has_exact_counts(function) && function->entries.items[0].ways & ENTERED_BY_CALL &&
         figures->entries >= LEAST_CALLS && branches_saved_by_copy(function) <= figures->entries;
}

// A debugger sets a line's breakpoint in one place, so with line tables the original and the copy
// must not both run. The copy is then given up, unless direct calls would reach it for free.
void spare_start(struct function *function) {
  const unsigned direct = REFERENCE_BIT(REFERENCE_CALL) | REFERENCE_BIT(REFERENCE_TAIL_CALL);
  if (!saves_little(function))
    return;
  if (!switch_on(function->recipe, SWITCH_KEEP_BREAKPOINTS))
    function->fragment.entries.items[0].room = 0;
  else if (!is_referenced(function, function->address, direct))
    skip_function(function, SKIP_NOTHING_TO_GAIN);
}
