// One function's way through the passes.
#include "worker/passes/passes.h"

#include "worker/counts/counts.h"

void prepare_function(struct function *function, struct fragment *fragment) {
  apply_counts(function);
  if (fragment)
    measure_original(function, fragment);
  bind_calls(function);
  restore_dispatch_registers(function);
  thread_jumps(function);
  promote_cases(function);
}

static void optimize(struct function *function, struct fragment *fragment) {
  prepare_function(function, fragment);
  offer_for_inlining(function, fragment);
  leave_cold_code(function);
  drop_unreachable(function);
  inline_calls(function, fragment);
  lay_out_blocks(function);
  duplicate_tails(function);
  align_code(function);
  add_gate(function);
}

static void instrument(struct function *function) {
  estimate_counts(function);
  instrument_edges(function);
  restore_dispatch_registers(function);
  lay_out_blocks(function);
}

static void shuffle(struct function *function) {
  bind_calls(function);
  restore_dispatch_registers(function);
  thread_jumps(function);
  drop_unreachable(function);
  shuffle_blocks(function);
}

void rewrite_function(struct input *input, const struct options *options,
                      const struct function_task *task, struct arena *arena,
                      struct fragment *fragment) {
  const struct fragment empty = {.address = task->region.address, .size = task->region.size};
  *fragment = empty;
  struct function function;
  if (function_build(&function, input, options, task, arena)) {
    if (options->mode == MODE_OPTIMIZE)
      optimize(&function, fragment);
    else if (options->mode == MODE_INSTRUMENT)
      instrument(&function);
    else
      shuffle(&function);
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
