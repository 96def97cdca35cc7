// Some callees know the code around their call. They read data that follows it, or return to a
// fixed distance from it, as __morestack does, or tell the caller where it is. In a copy,
// something else lies there. Others test whether it lies below a bound such as _end, as no copy
// does.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  MOST_STEPS = 32,
  MOST_SPILLS = MOST_STEPS / 2,
  // Made-up places for the caller's frame, which its stack and frame pointers lead to.
  CALLER_STACK = 1 << 20,
  CALLER_FRAME = 1 << 24,
  WORD = sizeof(uint64_t),
};

enum holding {
  HOLDS_UNKNOWN,
  HOLDS_NUMBER,
  HOLDS_STACK, // The stack pointer at the callee's entry, plus the amount.
  HOLDS_RETURN_ADDRESS,
};

struct held {
  enum holding kind;
  int32_t amount;
};

// Unoptimized code keeps each variable on the stack.
struct spill {
  int32_t place;
  struct held held;
};

struct path {
  uint64_t address;
  struct spill spills[MOST_SPILLS];
  struct held registers[STEP_REGISTERS];
  bool has_compared; // The flags are from a comparison of the return address.
};

struct search {
  struct input *input;
  const struct step_hooks *hooks;
  unsigned steps;
  uint64_t resumption; // If set, a return address that is handed back is followed on from here.
  bool is_handed_back;
};

static bool is_moved_return_address(struct held held) {
  return held.kind == HOLDS_RETURN_ADDRESS && held.amount;
}

static struct held sum_of(const struct path *path, const struct step *step) {
  const struct held zero = {HOLDS_NUMBER, 0};
  struct held sum = step->base == STEP_NOTHING ? zero : path->registers[step->base];
  struct held index = step->index == STEP_NOTHING ? zero : path->registers[step->index];
  if (step->is_relative || (index.kind != HOLDS_NUMBER && sum.kind != HOLDS_RETURN_ADDRESS))
    return (struct held){0};
  // Of an unknown amount, it only matters that it is not zero.
  sum.amount = step_offset_after(step, sum.amount, index.kind == HOLDS_NUMBER ? index.amount : 1);
  return sum;
}

static void spill(struct path *path, int32_t place, struct held held) {
  struct spill *free = NULL;
  for (struct spill *spill = path->spills; spill < path->spills + MOST_SPILLS; spill++) {
    if (spill->place == place)
      spill->held.kind = HOLDS_UNKNOWN;
    free = spill->held.kind == HOLDS_UNKNOWN ? spill : free;
  }
  if (free && held.kind == HOLDS_RETURN_ADDRESS)
    *free = (struct spill){place, held};
}

static struct held reload(const struct path *path, int32_t place) {
  for (const struct spill *spill = path->spills; spill < path->spills + MOST_SPILLS; spill++)
    if (spill->place == place && spill->held.kind != HOLDS_UNKNOWN)
      return spill->held;
  return (struct held){0};
}

// Compilers test for null by asking whether a pointer is below 1.
static bool is_bounded(const struct path *path, unsigned tested, unsigned other) {
  struct held bound = path->registers[other];
  return path->registers[tested].kind == HOLDS_RETURN_ADDRESS &&
         bound.kind != HOLDS_RETURN_ADDRESS && !(bound.kind == HOLDS_NUMBER && bound.amount == 1);
}

// Returns whether the step accesses the caller's code, tests its place against a bound, or moves
// the place to return to.
static bool take_step(const struct search *search, struct path *path, const struct step *step) {
  if (step->kind == STEP_TEST_ORDER)
    return path->has_compared;
  if (step->kind == STEP_COMPARE)
    path->has_compared = step->size == WORD && (is_bounded(path, step->base, step->index) ||
                                                is_bounded(path, step->index, step->base));
  struct held sum = sum_of(path, step);
  bool is_access = step->kind == STEP_LOAD || step->kind == STEP_STORE;
  if (is_access && sum.kind == HOLDS_RETURN_ADDRESS)
    return true;
  bool is_slot = search->hooks->link_register == STEP_NOTHING && sum.kind == HOLDS_STACK &&
                 !sum.amount && step->size == WORD;
  if (step->kind == STEP_STORE && sum.kind == HOLDS_STACK)
    spill(path, sum.amount, path->registers[step->result]);
  if (step->kind == STEP_STORE)
    return is_slot && is_moved_return_address(path->registers[step->result]);
  struct held result = {0};
  if (step->kind == STEP_SUM || step->kind == STEP_DIFFERENCE)
    result = sum;
  else if (step->kind == STEP_LOAD && sum.kind == HOLDS_STACK)
    result = is_slot ? (struct held){HOLDS_RETURN_ADDRESS, 0} : reload(path, sum.amount);
  if (step->result != STEP_NOTHING)
    path->registers[step->result] = step->size == WORD ? result : (struct held){0};
  return false;
}

static bool has_comparison(const struct steps *steps) {
  for (unsigned i = 0; i < steps->count; i++)
    if (steps->items[i].kind == STEP_COMPARE)
      return true;
  return false;
}

static bool take_steps(const struct search *search, struct path *path, struct bytes code,
                       const struct instruction *instruction) {
  struct steps steps;
  input_list_steps(search->input, code.data, instruction, &steps);
  for (unsigned i = 0; i < steps.count; i++)
    if (take_step(search, path, &steps.items[i]))
      return true;
  if (steps.spoiled & REGISTER_BIT(FLAGS_REGISTER) && !has_comparison(&steps))
    path->has_compared = false;
  // Signing a return address, or stripping it, leaves it one.
  register_set link = REGISTER_BIT(search->hooks->link_register);
  if (steps.spoiled & link && input_effects(search->input, code, instruction).reads & link)
    steps.spoiled &= ~link;
  for (register_set left = steps.spoiled & MACHINE_REGISTERS; left; left &= left - 1)
    path->registers[__builtin_ctzll(left)] = (struct held){0};
  return false;
}

// Leaves only what the caller gets of the return address, and says whether that is anything.
static bool hand_back(const struct search *search, struct path *path) {
  bool any = false;
  for (unsigned i = 0; i < STEP_REGISTERS; i++) {
    if (path->registers[i].kind == HOLDS_RETURN_ADDRESS && i < STEP_TEMPORARY &&
        i != search->hooks->link_register)
      any = true;
    else
      path->registers[i] = (struct held){0};
  }
  memset(path->spills, 0, sizeof path->spills);
  path->registers[search->hooks->stack_pointer] = (struct held){HOLDS_STACK, CALLER_STACK};
  path->registers[search->hooks->frame_pointer] = (struct held){HOLDS_STACK, CALLER_FRAME};
  return any;
}

static bool finds_use(struct search *search, struct path path);

// A callee that has popped its return address returns for its caller, which handed it data.
// NOLINTNEXTLINE(misc-no-recursion): the steps bound it.
static bool finds_use_at_return(struct search *search, struct path path) {
  struct held stack = path.registers[search->hooks->stack_pointer];
  if (is_moved_return_address(path.registers[search->hooks->link_register]))
    return true;
  if (!hand_back(search, &path))
    return false;
  if (stack.kind == HOLDS_STACK && stack.amount == WORD)
    return true;
  search->is_handed_back = true;
  path.address = search->resumption;
  return path.address &&
         finds_use(&(struct search){.input = search->input, .hooks = search->hooks}, path);
}

// Hardened code may return by popping its return address and jumping there.
// NOLINTNEXTLINE(misc-no-recursion): the steps bound it.
static bool finds_use_at_jump(struct search *search, struct path path) {
  struct held target = path.registers[STEP_TEMPORARY];
  if (target.kind != HOLDS_RETURN_ADDRESS || target.amount ||
      search->hooks->link_register != STEP_NOTHING)
    return is_moved_return_address(target);
  path.registers[search->hooks->stack_pointer].amount -= WORD;
  return finds_use_at_return(search, path);
}

// A path ends at a call, since what follows one that does not return has another frame.
// NOLINTNEXTLINE(misc-no-recursion): the steps bound it.
static bool finds_use(struct search *search, struct path path) {
  while (search->steps++ < MOST_STEPS) {
    struct instruction instruction;
    struct bytes code = input_decode(search->input, path.address, &instruction);
    if (instruction.kind == KIND_RETURN)
      return finds_use_at_return(search, path);
    if (is_call(&instruction) || instruction.kind >= KIND_TRAP)
      return false;
    if (instruction.kind != KIND_NOP && (!is_direct_branch(&instruction) || path.has_compared) &&
        take_steps(search, &path, code, &instruction))
      return true;
    uint64_t destination = input_destination_of(search->input, &instruction);
    if (instruction.kind == KIND_INDIRECT_JUMP && !destination)
      return finds_use_at_jump(search, path);
    path.address = end_of(&instruction);
    if (instruction.kind == KIND_BRANCH && finds_use(search, path))
      return true;
    if (ends_block(&instruction))
      path.address = destination;
  }
  return false;
}

static struct known_return search_callee(struct input *input, uint64_t callee,
                                         uint64_t resumption) {
  struct search search = {.input = input, .hooks = input->target->steps, .resumption = resumption};
  struct path path = {.address = callee};
  path.registers[search.hooks->stack_pointer].kind = HOLDS_STACK;
  if (search.hooks->link_register != STEP_NOTHING)
    path.registers[search.hooks->link_register].kind = HOLDS_RETURN_ADDRESS;
  bool is_used = finds_use(&search, path);
  return (struct known_return){callee, is_used, search.is_handed_back};
}

static struct known_return known_of(struct input *input, uint64_t callee) {
  struct known_return *known = &input->known_returns[memo_slot(callee)];
  if (known->address != callee)
    *known = search_callee(input, callee, 0);
  return *known;
}

static bool is_used_at(struct input *input, uint64_t callee, const struct instruction *call) {
  struct known_return known = known_of(input, callee);
  return known.is_used ||
         (known.is_handed_back && search_callee(input, callee, end_of(call)).is_used);
}

// The large code model gives a function, its stub or its slot as a wide number: the address, or its
// distance from the GOT.
static uint64_t function_in_number(struct input *input, const struct scanned_region *region,
                                   const struct instruction *instruction) {
  const uint8_t *code = code_in(region, instruction);
  uint64_t address = input_address_from_got(input, code, instruction);
  if (!input->image.position_independent &&
      instruction->immediate + sizeof address == instruction->size)
    address = load_le(code + instruction->immediate, sizeof address);
  if (!address)
    return 0;
  address = input_function_behind(input, address);
  if (!input_starts_region(input, address))
    address = input_function_in_slot(input, address);
  return input_starts_region(input, address) ? address : 0;
}

// Without a PLT, compilers load a callee from the GOT. Linkers may turn that into an address.
static uint64_t function_fetched_by(struct input *input, const struct scanned_region *region,
                                    size_t index) {
  const struct instruction *instruction = &region->instructions[index];
  if (!instruction->use)
    return instruction->immediate ? function_in_number(input, region, instruction) : 0;
  if (instruction->use == USE_ADDRESS)
    return input_starts_region(input, instruction->target) ? instruction->target : 0;
  if (instruction->use != USE_PAGE)
    return input_function_in_slot(input, instruction->target);
  struct step use = input_use_of_page(input, instruction);
  return use.kind == STEP_LOAD ? input_function_in_slot(input, (uint64_t)use.offset) : 0;
}

// A function that is fetched may be the callee of any call through a register.
bool uses_return_address(const struct function *function, uint32_t index) {
  const struct instruction *instruction = &function->instructions.items[index];
  struct input *input = function->input;
  if (is_call(instruction)) {
    uint64_t callee = input_destination_of(input, instruction);
    return callee && is_used_at(input, callee, instruction);
  }
  const struct scanned_region whole = {input, function->instructions.items,
                                       function->instructions.count, function->code, NULL};
  uint64_t fetched = function_fetched_by(input, &whole, index);
  struct known_return known = fetched ? known_of(input, fetched) : (struct known_return){0};
  if (known.is_used || known.is_handed_back)
    vector_each (call, &function->instructions)
      if (call->kind == KIND_INDIRECT_CALL && !call->use && is_used_at(input, fetched, call))
        return true;
  return false;
}

bool may_use_return_address(struct input *input, const struct scanned_region *region,
                            size_t index) {
  const struct instruction *instruction = &region->instructions[index];
  if (is_call(instruction)) {
    uint64_t callee = input_destination_of(input, instruction);
    return callee && is_used_at(input, callee, instruction);
  }
  uint64_t fetched = function_fetched_by(input, region, index);
  struct known_return known = fetched ? known_of(input, fetched) : (struct known_return){0};
  return known.is_used || known.is_handed_back;
}
