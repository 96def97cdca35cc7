// The steps of function_build() that make the graph.
#pragma once

#include "worker/ir/function.h"

// Lists the places where control may arrive from outside.
void find_entries(struct function *function);
// Sorts them, and joins those at the same place.
void merge_entries(struct function *function);

// Makes blocks and edges, anew, of all that the entries reach through branches and `dispatches`.
bool build_graph(struct function *function);

// Finds the jump tables that can be cloned, growing the graph until it holds their targets.
bool resolve_dispatches(struct function *function);

// Adds the entries by which control gets from the labels of computed gotos to the copy.
bool add_label_entries(struct function *function);

// names.c: skips a function that the program reads, or knows a place in.
bool check_names(struct function *function);
// Whether check_names() might find a signature at this entry.
bool may_jump_over_data(const struct input *input, uint64_t entry);

// system_calls.c: whether other images may patch the function to see its system calls.
bool may_be_hooked(const struct function *function);
