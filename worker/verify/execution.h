// The symbolic machine that executes one run: registers, flags, and what has been pushed.
#pragma once

#include "worker/verify/check.h"

enum {
  MOST_PUSHES = 4,
};

struct content {
  enum {
    CONTENT_ON_ENTRY,
    CONTENT_CONSTANT,
    CONTENT_LOADED,
    CONTENT_UNKNOWN
  } kind;
  uint64_t number; // The register that held it on entry, the constant, or where it was loaded from.
  uint64_t added;  // To what was loaded.
};

struct push {
  int64_t depth;
  struct content values[2];
};

struct execution {
  struct check *check;
  const struct run *run;
  struct decoded original; // KIND_INVALID for a run that stands for no instruction.
  bool is_taken;           // The outcome of the original branch that is being followed.

  struct decoded at;
  uint64_t next;
  bool has_done_original;
  bool has_left;

  uint64_t written;     // Which of `values` are set.
  register_set results; // Registers that the original instruction sets too.
  struct meaning comparison;
  struct content compared_with;
  int64_t depth;
  size_t push_count;
  struct content values[MEANING_FLAGS + 1];
  struct push pushes[MOST_PUSHES];
};

#define reject_meaning(execution, ...)                                                             \
  reject((execution)->check, (execution)->at.is.address, __VA_ARGS__)

// execution.c

struct content register_value(const struct execution *execution, uint8_t number);
void assign_register(struct execution *execution, uint8_t number, struct content value);
void spoil_register(struct execution *execution, uint8_t number);
bool register_is_intact(const struct execution *execution, uint8_t number);
struct content meaning_address(const struct execution *execution, const struct meaning *meaning);
struct content loaded_from(struct content address);
void load_register(struct execution *execution, const struct meaning *meaning);
bool move_stack(struct execution *execution, const struct meaning *meaning);
// The original instruction is done here, and sets register `result`.
bool mark_original_done(struct execution *execution, uint8_t result);
// The original goes on at `resume`, and finds all that it needs but for `excused` registers.
bool check_resumable(struct execution *execution, uint64_t resume, register_set excused);

// sequences.c: where the PLT stub of the original at `address` jumps to.
struct content execute_stub(struct execution *stub, uint64_t address);

// dispatches.c

// A guard that fails starts the dispatch again in old code, and must not be sent back from there.
bool execute_guard(struct execution *execution, const struct meaning *meaning);
bool execute_table_load(struct execution *execution, const struct meaning *meaning);
