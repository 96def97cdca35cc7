// One walk through code. flow.c leads it along paths and through calls; effects.c takes the steps.
#pragma once

#include "worker/evidence/flow.h"
#include "worker/evidence/state.h"

#define MOST_WAITING 128
#define VISIT_SLOTS 1024
#define MOST_VISITS 6 // To one place, with different things to follow.

struct visit {
  uint64_t address;
  uint64_t walk;
  uint32_t signatures[MOST_VISITS];
  uint32_t count;
};

struct walk {
  struct flow *flow;
  const struct step_hooks *hooks;
  struct outlook outlook;
  uint64_t number; // Tells its visits from those of earlier walks.
  unsigned depth;  // Of calls. Above zero, it summarizes a function.
  bool is_thorough;
  unsigned budget; // In instructions.
  struct state state;
  struct state waiting[MOST_WAITING]; // A ring, so that near places come first.
  size_t taken;
  size_t queued;
  struct visit visits[VISIT_SLOTS];
  struct uses uses;
  struct value result;
};

// Has the present state walked from `address` later, unless a like one was.
void walk_later(struct walk *walk, uint64_t address);

// effects.c
void note_use(struct walk *walk, enum use_kind kind, struct value pointer, struct value extent,
              uint64_t size);
void note_doubtful_use(struct walk *walk, struct use use);
void take_step(struct walk *walk, const struct step *step, uint64_t next_address);
void call_library(struct walk *walk, const struct library_function *function);
