// A signal handler that sets the program counter in its context may return on behalf of the
// function that faulted. That takes a return address, which inlined code does not have.
//
// A handler may come to sigaction by ways that no walk follows. So a function whose address is
// taken is suspected too, if it treats its third argument as nothing but a context.
#include "worker/evidence/judge.h"

#include "worker/ir/target.h"

enum {
  INFO_ARGUMENT = 1,
  CONTEXT_ARGUMENT = 2,
  MOST_STEPS = 4096,
  MOST_DEPTH = 4, // Of calls.
  MOST_SPILLS = 8,
  MOST_FORKS = 128,
  LONGEST_ACCESSOR = 16, // In instructions.
  FRAME_ROOM = 1 << 24,
  REGISTERS_AFTER_PC = 7,          // At most: the flags, and what tells of the fault.
  LONGEST_UNLISTED_HANDLER = 4096, // In bytes.
};

enum origin {
  FROM_ELSEWHERE,
  FROM_NUMBER,
  FROM_NO_POINTER, // A handler gets a number in that argument, or nothing.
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
  unsigned most_depth;
  bool diverts;
  bool is_suspect; // It is not known to be a handler.
  bool is_cleared; // A suspect has used its arguments as no handler would.
};

static struct pointer sum_of(const struct path *path, const struct step *step) {
  const struct pointer zero = {FROM_NUMBER, 0};
  struct pointer base = step->base == STEP_NOTHING ? zero : path->registers[step->base];
  struct pointer index = step->index == STEP_NOTHING ? zero : path->registers[step->index];
  if (step->is_relative || index.origin != FROM_NUMBER)
    return (struct pointer){0};
  return (struct pointer){base.origin, step_offset_after(step, base.offset, index.offset)};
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

static bool is_unlike_handler(const struct step_hooks *hooks, struct pointer accessed,
                              unsigned size) {
  if (accessed.origin != FROM_CONTEXT)
    return accessed.origin == FROM_NO_POINTER;
  return size < WORD || accessed.offset < hooks->context_registers ||
         accessed.offset > hooks->context_pc + REGISTERS_AFTER_PC * WORD;
}

// Of a block that is written from there on.
static bool may_overwrite_pc(const struct search *search, struct pointer pointer) {
  return pointer.origin == FROM_CONTEXT && pointer.offset <= (int32_t)search->hooks->context_pc &&
         (!search->is_suspect || pointer.offset == search->hooks->context_registers);
}

// Returns whether it stores to the context's program counter.
static bool follow_step(struct search *search, struct path *path, const struct step *step) {
  struct pointer sum = sum_of(path, step);
  if (search->is_suspect && (step->kind == STEP_LOAD || step->kind == STEP_STORE))
    search->is_cleared |= is_unlike_handler(search->hooks, sum, step->size);
  if (step->kind == STEP_STORE && step->result == STEP_NOTHING && step->index != STEP_NOTHING)
    return may_overwrite_pc(search, path->registers[step->base]); // A string instruction.
  if (step->kind == STEP_STORE) {
    if (sum.origin == FROM_STACK)
      spill(path, sum.offset, path->registers[step->result]);
    return sum.origin == FROM_CONTEXT &&
           (uint32_t)search->hooks->context_pc - (uint32_t)sum.offset < step->size;
  }
  struct pointer result = {0};
  if (step->kind == STEP_SUM || step->kind == STEP_DIFFERENCE)
    result = sum;
  else if (step->kind == STEP_MASK && path->registers[step->base].origin == FROM_STACK)
    result = path->registers[step->base];
  else if (step->kind == STEP_CHOICE)
    result = path->registers[path->registers[step->base].origin == FROM_CONTEXT ? step->base
                                                                                : step->index];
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

static bool holds_context(const struct path *path) {
  for (size_t i = 0; i < STEP_REGISTERS; i++)
    if (path->registers[i].origin == FROM_CONTEXT)
      return true;
  for (size_t i = 0; i < MOST_SPILLS; i++)
    if (path->spills[i].pointer.origin)
      return true;
  return false;
}

static void take_steps(struct search *search, struct path *path, struct bytes code,
                       const struct instruction *instruction) {
  struct steps steps;
  input_list_plain_steps(search->judge->input, code.data, instruction, &steps);
  for (unsigned i = 0; i < steps.count; i++)
    search->diverts |= follow_step(search, path, &steps.items[i]);
  forget(path, steps.spoiled);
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

// The callee's frame lies below the caller's, in which it may find the context too.
static struct path path_into(const struct search *search, const struct path *caller) {
  const struct step_hooks *hooks = search->hooks;
  struct path path = {.depth = caller->depth + 1};
  memcpy(path.spills, caller->spills, sizeof path.spills);
  path.registers[hooks->stack_pointer] =
      (struct pointer){FROM_STACK, -(int32_t)path.depth * FRAME_ROOM};
  bool lends_frame = false;
  for (size_t i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    path.registers[hooks->arguments[i]] = caller->registers[hooks->arguments[i]];
    lends_frame |= caller->registers[hooks->arguments[i]].origin == FROM_STACK;
  }
  if (!lends_frame)
    memset(path.spills, 0, sizeof path.spills);
  return path;
}

// What a callee returns if it is short and straight, as one that only names a part of the context.
static struct pointer result_of(struct search *search, struct path path, uint64_t address) {
  struct input *input = search->judge->input;
  struct instruction instruction;
  for (unsigned i = 0; i < LONGEST_ACCESSOR; i++, address = end_of(&instruction)) {
    struct bytes code = input_decode(input, address, &instruction);
    if (instruction.kind == KIND_RETURN)
      return path.registers[search->hooks->result];
    if (instruction.kind > KIND_NOP)
      break;
    take_steps(search, &path, code, &instruction);
  }
  return (struct pointer){0};
}

static void follow_call(struct search *search, struct path *caller, uint64_t callee) {
  struct path path = path_into(search, caller);
  forget(caller, search->judge->input->target->call_clobbered);
  if (!holds_context(&path) || path.depth > search->most_depth)
    return;
  follow_later(search, path, callee);
  caller->registers[search->hooks->result] = result_of(search, path, callee);
}

// A handler may edit a copy of the registers, and write that back.
static bool overwrites_context(const struct search *search, const struct path *path,
                               const struct instruction *transfer) {
  const struct library_function *function = slot_called(search->judge->slots, transfer).function;
  for (size_t i = 0; function && i < FOLLOWED_ARGUMENTS; i++)
    if (function->writes >> i & 1 &&
        may_overwrite_pc(search, path->registers[search->hooks->arguments[i]]))
      return true;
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

static void follow_path(struct search *search, struct path path) {
  struct input *input = search->judge->input;
  const struct region region = function_around(input, path.address, LONGEST_UNLISTED_HANDLER);
  while (search->steps++ < MOST_STEPS && path.address - region.address < region.size &&
         !search->is_cleared && holds_context(&path)) {
    struct instruction instruction;
    struct bytes code = input_decode(input, path.address, &instruction);
    take_steps(search, &path, code, &instruction);
    bool is_transfer = is_call(&instruction) || ends_block(&instruction);
    search->diverts |= is_transfer && overwrites_context(search, &path, &instruction);
    if (instruction.kind == KIND_INDIRECT_JUMP && !input_destination_of(input, &instruction))
      follow_cases(search, &path, &region);
    if (is_call(&instruction)) {
      follow_call(search, &path, input_destination_of(input, &instruction));
    } else if (ends_block(&instruction)) {
      follow_later(search, path, input_destination_of(input, &instruction));
      if (instruction.kind != KIND_BRANCH)
        return;
    }
    path.address = end_of(&instruction);
  }
}

static void judge_function(const struct judge *judge, uint64_t handler, bool is_suspect,
                           unsigned most_depth) {
  struct search search = {.judge = judge,
                          .hooks = judge->input->target->steps,
                          .most_depth = most_depth,
                          .is_suspect = is_suspect};
  struct path first = {0};
  first.registers[search.hooks->stack_pointer].origin = FROM_STACK;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
    if (i != INFO_ARGUMENT)
      first.registers[search.hooks->arguments[i]].origin =
          i == CONTEXT_ARGUMENT ? FROM_CONTEXT : FROM_NO_POINTER;
  follow_later(&search, first, handler);
  for (size_t i = 0; i < search.paths.count; i++)
    follow_path(&search, search.paths.items[i]);
  arena_release(&search.arena);
  if (search.diverts && !search.is_cleared)
    vector_push(judge->arena, judge->findings, {handler, handler + 1, DIVERTS_SIGNALS});
}

void judge_handler(const struct judge *judge, uint64_t handler) {
  judge_function(judge, handler, false, MOST_DEPTH);
}

void judge_possible_handler(const struct judge *judge, uint64_t function) {
  if (judge->slots->handles_signals && input_starts_region(judge->input, function))
    judge_function(judge, function, true, MOST_DEPTH);
}

// Virtual methods are so many that some would seem to be handlers by what their callees do.
static bool is_among_functions(const struct judge *judge, uint64_t slot) {
  return holds_code_pointer(judge->slots, slot - WORD, WORD) ||
         holds_code_pointer(judge->slots, slot + WORD, WORD);
}

// Pointers in a position-independent image are relocated, and so lie in writable sections.
void judge_listed_handlers(const struct judge *judge, const struct section *section) {
  const Elf64_Shdr *header = &section->header;
  if (!judge->slots->handles_signals ||
      (judge->input->image.position_independent && !(header->sh_flags & SHF_WRITE)))
    return;
  for (uint64_t at = -header->sh_addr % WORD; at + WORD <= section->bytes.size; at += WORD) {
    uint64_t pointer = slot_at(judge->slots, header->sh_addr + at).pointer;
    if (lies_in_code(judge->input, pointer) && input_starts_region(judge->input, pointer))
      judge_function(judge, pointer, true,
                     is_among_functions(judge, header->sh_addr + at) ? 0 : MOST_DEPTH);
  }
}
