// One function's way from the input's bytes, through the passes, to a fragment.
#include "worker/passes/passes.h"

#include "worker/counts/counts.h"
#include "worker/emit/emit.h"

#define RUN_PASS(pass, condition)                                                                  \
  if (condition)                                                                                   \
    pass(function);

void prepare_function(struct function *function) {
  const struct recipe *recipe = function->recipe;
  if (uses_profile(recipe)) {
    apply_counts(function);
    measure_original(function);
  } else if (recipe->counts == COUNTS_ESTIMATED) {
    estimate_counts(function);
  }
  EARLY_PASSES(RUN_PASS)
}

static bool copy(struct function *function) {
  const struct recipe *recipe = function->recipe;
  prepare_function(function);
  LATE_PASSES(RUN_PASS)
  return emit_function(function);
}

void rewrite_function(struct input *input, const struct recipe *recipe,
                      const struct function_task *task, struct arena *arena,
                      struct fragment *fragment) {
  struct function function;
  bool is_copied = function_build(&function, input, recipe, task, arena) && copy(&function);
  *fragment = is_copied ? function.fragment : (struct fragment){.skip = function.skip};
  fragment->address = task->region.address;
  fragment->size = task->region.size;
}
