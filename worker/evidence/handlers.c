// A signal handler that sets the program counter in its context may return on behalf of the
// function that faulted. That takes a return address, which inlined code does not have.
//
// A handler may come to sigaction by ways that no walk follows. So a function whose address is
// taken is suspected too, if it treats its third argument as nothing but a context.
#include "worker/evidence/judge.h"

#include "worker/ir/target.h"

enum {
  CONTEXT_ARGUMENT = 2,
  MOST_STEPS = 4096,
  MOST_DEPTH = 4, // Of calls.
  MOST_SPILLS = 8,
  MOST_FORKS = 128,
  REGISTERS_AFTER_PC = 7,          // At most: the flags, and what tells of the fault.
  LONGEST_UNLISTED_HANDLER = 4096, // In bytes.
};

enum origin {
  FROM_ELSEWHERE,
  FROM_STACK,
  FROM_CONTEXT,
};

struct pointer {
  enum origin origin;
  int32_t offset;
};

struct spill {
  int32_t place;
  struct pointer pointer;
};

struct path {
  uint64_t address;
  unsigned depth;
  struct pointer registers[STEP_REGISTERS];
  struct spill spills[MOST_SPILLS];
};

struct search {
  const struct judge *judge;
  const struct step_hooks *hooks;
  struct arena arena;
  VECTOR(struct path) paths;
  address_vector forks; // Where those start.
  unsigned steps;
  bool diverts;
  bool is_suspect; // It is not known to be a handler.
  bool is_cleared; // A suspect has accessed its argument as some other structure.
};

static struct pointer sum_of(const struct path *path, const struct step *step) {
  if (step->is_relative || step->index != STEP_NOTHING)
    return (struct pointer){0};
  struct pointer base = path->registers[step->base];
  return (struct pointer){base.origin, (int32_t)((uint32_t)base.offset + (uint32_t)step->offset)};
}

static void spill(struct path *path, int32_t place, struct pointer pointer) {
  struct spill *free = NULL;
  for (struct spill *spill = path->spills; spill < path->spills + MOST_SPILLS; spill++) {
    if (spill->place == place)
      spill->pointer.origin = FROM_ELSEWHERE;
    free = spill->pointer.origin ? free : spill;
  }
  if (free && pointer.origin == FROM_CONTEXT)
    *free = (struct spill){place, pointer};
}

static struct pointer reload(const struct path *path, int32_t place) {
  for (const struct spill *spill = path->spills; spill < path->spills + MOST_SPILLS; spill++)
    if (spill->place == place && spill->pointer.origin)
      return spill->pointer;
  return (struct pointer){0};
}

// Returns whether it stores to the context's program counter.
static bool follow_step(struct search *search, struct path *path, const struct step *step) {
  struct pointer sum = sum_of(path, step);
  if ((step->kind == STEP_LOAD || step->kind == STEP_STORE) && sum.origin == FROM_CONTEXT)
    search->is_cleared |=
        search->is_suspect && (step->size < WORD || sum.offset < search->hooks->context_registers ||
                               sum.offset > search->hooks->context_pc + REGISTERS_AFTER_PC * WORD);
  if (step->kind == STEP_STORE) {
    if (sum.origin == FROM_STACK)
      spill(path, sum.offset, path->registers[step->result]);
    return sum.origin == FROM_CONTEXT &&
           (uint32_t)search->hooks->context_pc - (uint32_t)sum.offset < step->size;
  }
  struct pointer result = {0};
  if (step->kind == STEP_SUM)
    result = sum;
  else if (step->kind == STEP_MASK && path->registers[step->base].origin == FROM_STACK)
    result = path->registers[step->base];
  else if (step->kind == STEP_LOAD && sum.origin == FROM_STACK)
    result = reload(path, sum.offset);
  if (step->result != STEP_NOTHING)
    path->registers[step->result] = step->size == WORD ? result : (struct pointer){0};
  return false;
}

static void forget(struct path *path, register_set registers) {
  for (register_set left = registers & MACHINE_REGISTERS; left; left &= left - 1)
    path->registers[__builtin_ctzll(left)] = (struct pointer){0};
}

static void follow_later(struct search *search, struct path path, uint64_t address) {
  vector_each (fork, &search->forks)
    if (*fork == address)
      return;
  if (search->forks.count == MOST_FORKS || !function_around(search->judge->input, address, 0).size)
    return;
  path.address = address;
  vector_push(&search->arena, &search->forks, address);
  vector_push(&search->arena, &search->paths, path);
}

static void enter_callee(struct search *search, const struct path *caller, uint64_t callee) {
  struct path path = {.depth = caller->depth + 1};
  path.registers[search->hooks->stack_pointer].origin = FROM_STACK;
  bool is_passed = false;
  for (size_t i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    unsigned number = search->hooks->arguments[i];
    if (caller->registers[number].origin == FROM_CONTEXT) {
      path.registers[number] = caller->registers[number];
      is_passed = true;
    }
  }
  if (is_passed && path.depth <= MOST_DEPTH)
    follow_later(search, path, callee);
}

// A handler may edit a copy of the registers, and write that back.
static bool overwrites_context(const struct search *search, const struct path *path,
                               const struct instruction *transfer) {
  const struct library_function *function = slot_called(search->judge->slots, transfer).function;
  for (size_t i = 0; function && i < FOLLOWED_ARGUMENTS; i++) {
    struct pointer pointer = path->registers[search->hooks->arguments[i]];
    if (function->writes >> i & 1 && pointer.origin == FROM_CONTEXT &&
        (!search->is_suspect || pointer.offset == search->hooks->context_registers) &&
        pointer.offset <= (int32_t)search->hooks->context_pc)
      return true;
  }
  return false;
}

// The cases of a switch are among the places that no instruction falls through to.
static void follow_cases(struct search *search, const struct path *path,
                         const struct region *region) {
  struct instruction instruction;
  bool is_start = false;
  for (uint64_t at = region->address;
       at - region->address < region->size && search->forks.count < MOST_FORKS;
       at = end_of(&instruction)) {
    input_decode(search->judge->input, at, &instruction);
    if (is_start && instruction.kind != KIND_NOP)
      follow_later(search, *path, at);
    is_start = instruction.kind == KIND_NOP
                   ? is_start
                   : ends_block(&instruction) && instruction.kind != KIND_BRANCH;
  }
}

static bool holds_context(const struct path *path) {
  for (size_t i = 0; i < STEP_REGISTERS; i++)
    if (path->registers[i].origin == FROM_CONTEXT)
      return true;
  for (size_t i = 0; i < MOST_SPILLS; i++)
    if (path->spills[i].pointer.origin)
      return true;
  return false;
}

static void follow_path(struct search *search, struct path path) {
  struct input *input = search->judge->input;
  const struct region region = function_around(input, path.address, LONGEST_UNLISTED_HANDLER);
  while (search->steps++ < MOST_STEPS && path.address - region.address < region.size &&
         !search->is_cleared && holds_context(&path)) {
    struct instruction instruction;
    struct bytes code = input_decode(input, path.address, &instruction);
    struct steps steps = {0};
    if (instruction.kind == KIND_PLAIN)
      input_list_steps(input, code.data, &instruction, &steps);
    for (unsigned i = 0; i < steps.count; i++)
      search->diverts |= follow_step(search, &path, &steps.items[i]);
    forget(&path, steps.spoiled);
    bool is_transfer = is_call(&instruction) || ends_block(&instruction);
    search->diverts |= is_transfer && overwrites_context(search, &path, &instruction);
    if (instruction.kind == KIND_INDIRECT_JUMP && !input_destination_of(input, &instruction))
      follow_cases(search, &path, &region);
    if (is_call(&instruction)) {
      enter_callee(search, &path, input_destination_of(input, &instruction));
      forget(&path, input->target->call_clobbered);
    } else if (ends_block(&instruction)) {
      follow_later(search, path, input_destination_of(input, &instruction));
      if (instruction.kind != KIND_BRANCH)
        return;
    }
    path.address = end_of(&instruction);
  }
}

static void judge_function(const struct judge *judge, uint64_t handler, bool is_suspect) {
  struct search search = {
      .judge = judge, .hooks = judge->input->target->steps, .is_suspect = is_suspect};
  struct path first = {0};
  first.registers[search.hooks->stack_pointer].origin = FROM_STACK;
  first.registers[search.hooks->arguments[CONTEXT_ARGUMENT]].origin = FROM_CONTEXT;
  follow_later(&search, first, handler);
  for (size_t i = 0; i < search.paths.count; i++)
    follow_path(&search, search.paths.items[i]);
  arena_release(&search.arena);
  if (search.diverts && !search.is_cleared)
    vector_push(judge->arena, judge->findings, {handler, handler + 1, DIVERTS_SIGNALS});
}

void judge_handler(const struct judge *judge, uint64_t handler) {
  judge_function(judge, handler, false);
}

void judge_possible_handler(const struct judge *judge, uint64_t function) {
  if (judge->slots->handles_signals && input_starts_region(judge->input, function))
    judge_function(judge, function, true);
}
