// The PLT stubs through which a library calls its own exports, and the gates that can stand for
// them (see passes/gate.c).
#pragma once

#include "worker/ir/function.h"

// The definition that the stub at `address` leads to unless it is interposed, or zero.
uint64_t own_function_behind(const struct function *function, uint64_t address);

// The stub that a gate before the copy of `definition` would stand for, or zero.
uint64_t stub_for_gate(const struct function *function, uint64_t definition);

// Whether calls of the stub would arrive at a gate, if its function is copied.
bool may_lead_to_gate(const struct function *function, uint64_t stub);
