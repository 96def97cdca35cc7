// One function's way through the passes.
#include "worker/passes/passes.h"

#include "worker/counts/counts.h"

void prepare_function(struct function *function, struct fragment *fragment) {
  const struct recipe *recipe = function->recipe;
  if (uses_profile(recipe))
    apply_counts(function);
  if (uses_profile(recipe) && fragment)
    measure_original(function, fragment);
  if (recipe->counts == COUNTS_ESTIMATED)
    estimate_counts(function);
  if (recipe->adds_counters)
    instrument_edges(function);
  bind_calls(function);
  restore_dispatch_registers(function);
  thread_jumps(function);
  promote_cases(function);
}

static void run_passes(struct function *function, struct fragment *fragment) {
  prepare_function(function, fragment);
  offer_for_inlining(function, fragment);
  leave_cold_code(function);
  drop_unreachable(function);
  inline_calls(function, fragment);
  if (function->recipe->order == ORDER_BY_COUNTS)
    lay_out_blocks(function);
  else
    shuffle_blocks(function);
  duplicate_tails(function);
  align_code(function);
  add_gate(function);
}

void rewrite_function(struct input *input, const struct recipe *recipe,
                      const struct function_task *task, struct arena *arena,
                      struct fragment *fragment) {
  const struct fragment empty = {.address = task->region.address, .size = task->region.size};
  *fragment = empty;
  struct function function;
  if (function_build(&function, input, recipe, task, arena)) {
    run_passes(&function, fragment);
    if (emit_function(&function, fragment)) {
      choose_patches(&function, fragment);
      export_called_blocks(&function, fragment);
      export_gate(&function, fragment);
    }
  }
  if (function.skip) {
    *fragment = empty;
    fragment->skip = function.skip;
  }
}
