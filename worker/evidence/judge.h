// Turns what was seen into findings.
#pragma once

#include "worker/evidence/flow.h"

struct judge {
  struct input *input;
  const struct slots *slots;
  struct arena *arena;
  finding_vector *findings;
  struct flow *flow;
};

// judge.c
void add_finding(const struct judge *judge, uint64_t start, uint64_t end, enum skip_reason skip);
void judge_use(const struct judge *judge, const struct use *use);

// handlers.c
void judge_handler(const struct judge *judge, uint64_t handler);
// For any address that the program forms, and for all that a section of data holds.
void judge_possible_handler(const struct judge *judge, uint64_t function);
void judge_listed_handlers(const struct judge *judge, const struct section *section);

// limits.c
void judge_limit(const struct judge *judge, const struct use *use);

// sites.c
void judge_section(const struct judge *judge, const struct section *section);
// A table from `table` on, which has a distance of `width` bytes at `entry` and maybe more later.
void judge_distances(const struct judge *judge, uint64_t table, uint64_t entry, unsigned width);
// The instruction of a function that ends at `address`, unless that is the function's end.
bool find_previous_instruction(const struct input *input, uint64_t address,
                               struct instruction *previous);
