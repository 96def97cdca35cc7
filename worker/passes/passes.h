// The passes that turn a function's graph into a fragment. rewrite.c calls them in order.
#pragma once

#include "worker/ir/function.h"

// Everything for one function. What the fragment points to is in `arena`.
void rewrite_function(struct input *input, const struct recipe *recipe,
                      const struct function_task *task, struct arena *arena,
                      struct fragment *fragment);

// Guesses counts from the shape of the graph, for choosing where to put counters.
void estimate_counts(struct function *function);

// Puts counters on enough edges to derive the counts of all, and describes them.
void instrument_edges(struct function *function);

// Where a dispatch's target may look at the register that was jumped through, resets it.
void restore_dispatch_registers(struct function *function);

// Aims calls to the PLT at the image's own definitions, if the user allows it.
void bind_calls(struct function *function);

// The definition that the PLT stub at `address` leads to unless it is interposed, or zero.
uint64_t own_function_behind(const struct function *function, uint64_t address);

// The first of the PLT stubs that lead to the definition at `address`, or zero.
uint64_t stub_of_own_function(const struct function *function, uint64_t address);

// Once the blocks are laid out, asks for a gate before the copy. The second lets calls of the stub
// find it, and the third says whether they would, if its function is copied.
void add_gate(struct function *function);
void export_gate(const struct function *function, struct fragment *fragment);
bool may_lead_to_gate(const struct function *function, uint64_t stub);

// Aims edges past blocks that only pad or jump.
void thread_jumps(struct function *function);

// Makes dispatches test for their usual case first.
void promote_cases(struct function *function);

// Counts, and the passes that suit a function whether or not it is then inlined. Measures the
// original for `fragment`, which may be NULL.
void prepare_function(struct function *function, struct fragment *fragment);

// Adds the blocks of the task's callees to the graph, where that pays.
void inline_calls(struct function *function, struct fragment *fragment);

// Says what inlining the function itself would bring. Once it is emitted, the second lets inlined
// instances call the blocks at which they have to go on in the copy.
void offer_for_inlining(struct function *function, struct fragment *fragment);
void export_called_blocks(const struct function *function, struct fragment *fragment);

// Aims edges at the originals of cold blocks that are not worth copying.
void leave_cold_code(struct function *function);

// Marks the blocks that those two have cut off.
void drop_unreachable(struct function *function);

bool has_hot_block(const struct function *function);

// Each sets `order` and the piece of every block.
void lay_out_blocks(struct function *function);
void shuffle_blocks(struct function *function);

// Replaces hot jumps in the layout by duplicates of what they lead to.
void duplicate_tails(struct function *function);

// Asks for padding before hot loops and hot targets of jumps, and for an aligned start.
void align_code(struct function *function);

// Gives the fragment its code, tables, unwind data and entries.
bool emit_function(struct function *function, struct fragment *fragment);

// Decides which entries of the original are to be patched.
void choose_patches(struct function *function, struct fragment *fragment);
// Takes the patch of the start back where it would not pay. That may skip the function.
void spare_start(struct function *function, struct fragment *fragment);

// The profile's figures for the original layout, and for the new one with the calls that it makes.
void measure_original(const struct function *function, struct fragment *fragment);
void measure_copy(const struct function *function, const uint32_t *offsets,
                  struct fragment *fragment);
// Once both are measured, how many taken branches fewer the copy makes.
uint64_t branches_saved_by_copy(const struct function *function,
                                const struct fragment_figures *figures);

// Whether the instruction is left out of the copy.
bool is_dropped_nop(const struct function *function, uint32_t instruction);
