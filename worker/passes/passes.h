// The passes, each of which transforms one function's graph, in the order in which they run.
// A row is X(function, condition): it declares `void function(struct function *)`, and has it
// called if the condition holds of `recipe`. The head of each pass's file says what it does.
#pragma once

#include "worker/ir/function.h"

// These suit a function whether or not it is then inlined, so they run on such callees too. Those
// that need the graph as it was built come before promote_cases, the first to cut blocks.
#define EARLY_PASSES(X)                                                                            \
  X(instrument_edges, recipe->adds_counters)                                                       \
  X(bind_calls, switch_on(recipe, SWITCH_BIND_LOCALLY))                                            \
  X(restore_dispatch_registers, true)                                                              \
  X(thread_jumps, switch_on(recipe, SWITCH_THREAD_JUMPS))                                          \
  X(promote_cases, switch_on(recipe, SWITCH_PROMOTE_CASES))

// Either lay_out_blocks or shuffle_blocks sets the layout, which those after them refine.
#define LATE_PASSES(X)                                                                             \
  X(offer_for_inlining, switch_on(recipe, SWITCH_INLINE_CALLS))                                    \
  X(leave_cold_code,                                                                               \
    switch_on(recipe, SWITCH_LEAVE_COLD_CODE) && switch_on(recipe, SWITCH_SPLIT_FUNCTIONS))        \
  X(drop_unreachable, !recipe->adds_counters)                                                      \
  X(inline_calls, switch_on(recipe, SWITCH_INLINE_CALLS))                                          \
  X(lay_out_blocks, recipe->order == ORDER_BY_COUNTS)                                              \
  X(shuffle_blocks, recipe->order == ORDER_AT_RANDOM)                                              \
  X(duplicate_tails, switch_on(recipe, SWITCH_DUPLICATE_TAILS))                                    \
  X(align_code, switch_on(recipe, SWITCH_ALIGN_CODE))                                              \
  X(add_gate, switch_on(recipe, SWITCH_REDIRECT_POINTERS))

#define DECLARE_PASS(pass, condition) void pass(struct function *function);
EARLY_PASSES(DECLARE_PASS)
LATE_PASSES(DECLARE_PASS)

// Everything for one function. What the fragment points to is in `arena`.
void rewrite_function(struct input *input, const struct recipe *recipe,
                      const struct function_task *task, struct arena *arena,
                      struct fragment *fragment);

// Gives a function that has just been built its counts, and runs the early passes.
void prepare_function(struct function *function);
