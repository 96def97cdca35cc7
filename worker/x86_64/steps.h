// What steps.c shares with vector_moves.c.
#pragma once

#include "worker/x86_64/x86_64.h"

enum {
  WORD = 8,
};

// An instruction whose steps are being listed.
struct subject {
  const struct instruction *instruction;
  struct x86_form form;
  struct steps *steps;
  bool is_thread_local;
};

// Adds a step whose sum is the memory operand's address.
void x86_add_access(const struct subject *subject, enum step_kind kind, unsigned result,
                    unsigned size);
// False, with nothing listed, for any other instruction.
bool x86_list_vector_move(const struct subject *subject);
