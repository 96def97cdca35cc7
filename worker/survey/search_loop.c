// Shows that a function is the loop that the index relies on, with its arguments where the index
// looks for them (common/model/index_parameters.h):
//
//   do {
//     if (scope->objects[start]->real == skipped)
//       continue;
//     ...
//   } while (++start < scope->count);
//
// It follows the code from the entry with symbols for values, through one round and into the next.
// The path must make no call and write only to its own frame.
#include "common/model/index_parameters.h"
#include "worker/survey/parts.h"

enum {
  WORD = 8,
  MOST_SLOTS = 64,
  LONGEST_PATH = 200, // In instructions.
};

enum origin {
  FROM_UNKNOWN,
  FROM_NOTHING, // A number.
  FROM_STACK,   // Its pointer at the entry.
  FROM_SCOPE,
  FROM_SKIPPED,
  FROM_COUNT,
  FROM_LIST,
  FROM_FIRST_OBJECT,
  FROM_SECOND_OBJECT,
  FROM_FIRST_REAL,
  FROM_SECOND_REAL,
};

// origin + starts * the argument `start` + offset
struct value {
  enum origin origin;
  uint64_t starts;
  uint64_t offset;
};

struct slot {
  uint64_t offset;
  struct value value;
};

// The comparisons that the path must make, each before a branch.
enum stage {
  BEFORE_FIRST_OBJECT,
  BEFORE_BOUND,
  BEFORE_SECOND_OBJECT,
  STAGE_COUNT,
};

struct path {
  uint64_t address;
  enum stage stage;
  bool has_compared; // The flags are those of the stage's comparison.
  bool has_strayed;
  struct value registers[STEP_REGISTERS];
  struct slot slots[MOST_SLOTS];
  unsigned slot_count;
};

static const struct value unknown = {FROM_UNKNOWN, 0, 0};

static bool is_value(struct value value, enum origin origin, uint64_t starts, uint64_t offset) {
  return value.origin == origin && value.starts == starts && value.offset == offset;
}

// Several vector registers share a number in steps, so none is trusted.
static struct value value_in(const struct path *path, unsigned number) {
  return number < STEP_NOTHING ? path->registers[number] : unknown;
}

static struct value sum_of(const struct path *path, const struct step *step) {
  const struct value zero = {FROM_NOTHING, 0, 0};
  struct value base = step->base == STEP_NOTHING ? zero : value_in(path, step->base);
  struct value index = step->index == STEP_NOTHING ? zero : value_in(path, step->index);
  bool is_number = index.origin == FROM_NOTHING;
  if (step->is_relative || !base.origin || !index.origin ||
      (!is_number && (step->shift || base.origin != FROM_NOTHING)))
    return unknown;
  return (struct value){is_number ? base.origin : index.origin,
                        base.starts + (index.starts << step->shift),
                        base.offset + (index.offset << step->shift) + (uint64_t)step->offset};
}

static struct value difference_of(const struct path *path, const struct step *step) {
  struct value left = value_in(path, step->base);
  struct value right = value_in(path, step->index);
  left.offset -= right.offset;
  return right.origin == FROM_NOTHING && !right.starts ? left : unknown;
}

// Only the count is known to fit in half a word.
static struct value narrowed(struct value value, unsigned size) {
  bool fits = size == sizeof(uint32_t) && is_value(value, FROM_COUNT, 0, 0);
  return size == WORD || fits ? value : unknown;
}

static struct value load(const struct path *path, struct value place, unsigned size) {
  static const struct {
    struct value place;
    unsigned size;
    enum origin content;
  } fields[] = {
      {{FROM_SCOPE, 0, 0}, WORD, FROM_LIST},
      {{FROM_SCOPE, 0, SCOPE_COUNT_OFFSET}, sizeof(uint32_t), FROM_COUNT},
      {{FROM_LIST, WORD, 0}, WORD, FROM_FIRST_OBJECT},
      {{FROM_LIST, WORD, WORD}, WORD, FROM_SECOND_OBJECT},
      {{FROM_FIRST_OBJECT, 0, REAL_OBJECT_OFFSET}, WORD, FROM_FIRST_REAL},
      {{FROM_SECOND_OBJECT, 0, REAL_OBJECT_OFFSET}, WORD, FROM_SECOND_REAL},
  };
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    if (size == fields[i].size &&
        is_value(place, fields[i].place.origin, fields[i].place.starts, fields[i].place.offset))
      return (struct value){fields[i].content, 0, 0};
  for (unsigned i = 0; i < path->slot_count; i++)
    if (is_value(place, FROM_STACK, 0, path->slots[i].offset))
      return narrowed(path->slots[i].value, size);
  return unknown;
}

static void store(struct path *path, struct value place, unsigned size, struct value value) {
  path->has_strayed |= place.origin != FROM_STACK || place.starts;
  unsigned kept = 0;
  for (unsigned i = 0; i < path->slot_count; i++)
    if (path->slots[i].offset - place.offset >= size &&
        place.offset - path->slots[i].offset >= WORD)
      path->slots[kept++] = path->slots[i];
  if (value.origin && size == WORD && kept < MOST_SLOTS)
    path->slots[kept++] = (struct slot){place.offset, value};
  path->slot_count = kept;
}

static bool is_awaited(enum stage stage, struct value one, struct value other) {
  if (stage == BEFORE_BOUND)
    return is_value(one, FROM_NOTHING, 1, 1) && is_value(other, FROM_COUNT, 0, 0);
  return is_value(one, stage == BEFORE_FIRST_OBJECT ? FROM_FIRST_REAL : FROM_SECOND_REAL, 0, 0) &&
         is_value(other, FROM_SKIPPED, 0, 0);
}

static void take_step(struct path *path, const struct step *step) {
  struct value *result = &path->registers[step->result];
  struct value left = value_in(path, step->base);
  struct value right = value_in(path, step->index);
  switch (step->kind) {
  case STEP_SUM:
    *result = narrowed(sum_of(path, step), step->size);
    break;
  case STEP_DIFFERENCE:
    *result = narrowed(difference_of(path, step), step->size);
    break;
  case STEP_LOAD:
    *result = load(path, sum_of(path, step), step->size);
    break;
  case STEP_STORE:
    store(path, sum_of(path, step), step->size, value_in(path, step->result));
    break;
  case STEP_COMPARE:
    path->has_compared = step->size == WORD && (is_awaited(path->stage, left, right) ||
                                                is_awaited(path->stage, right, left));
    break;
  default:
    *result = unknown;
  }
}

// Goes up to the next conditional branch, which it leaves in `instruction`.
static bool run_to_branch(struct input *input, const struct region *region, struct path *path,
                          struct instruction *instruction) {
  path->has_compared = false;
  for (unsigned i = 0; i < LONGEST_PATH && path->address - region->address < region->size; i++) {
    struct bytes code = input_decode(input, path->address, instruction);
    path->address =
        instruction->kind == KIND_JUMP ? instruction->target : path->address + instruction->size;
    if (instruction->kind == KIND_JUMP || instruction->kind == KIND_NOP)
      continue;
    if (instruction->kind != KIND_PLAIN && instruction->kind != KIND_BRANCH)
      return false;
    struct steps steps;
    input_list_steps(input, code.data, instruction, &steps);
    if (instruction->kind == KIND_BRANCH)
      return path->has_compared && !path->has_strayed && steps.count &&
             steps.items->kind == (path->stage == BEFORE_BOUND ? STEP_TEST_ORDER : STEP_TEST_EQUAL);
    for (unsigned step = 0; step < steps.count; step++)
      take_step(path, &steps.items[step]);
    for (unsigned number = 0; number < STEP_REGISTERS; number++)
      if (steps.spoiled & REGISTER_BIT(number))
        path->registers[number] = unknown;
    path->has_compared &= !(steps.spoiled & REGISTER_BIT(FLAGS_REGISTER));
  }
  return false;
}

// Bit n of `ways` says whether the branch that ends stage n is taken.
static bool passes_all_stages(struct input *input, const struct region *region, struct path path,
                              unsigned ways) {
  for (; path.stage < STAGE_COUNT; path.stage++) {
    struct instruction branch;
    if (!run_to_branch(input, region, &path, &branch))
      return false;
    if (ways >> path.stage & 1)
      path.address = branch.target;
  }
  return true;
}

static void pass_argument(const struct step_hooks *hooks, struct path *path, unsigned number,
                          struct value value) {
  unsigned in_registers = FOLLOWED_ARGUMENTS + hooks->later_arguments;
  uint64_t first_slot = hooks->link_register == STEP_NOTHING ? WORD : 0;
  if (number < FOLLOWED_ARGUMENTS)
    path->registers[hooks->arguments[number]] = value;
  else if (number < in_registers)
    path->registers[hooks->arguments[FOLLOWED_ARGUMENTS - 1] + 1 + number - FOLLOWED_ARGUMENTS] =
        value;
  else
    path->slots[path->slot_count++] =
        (struct slot){first_slot + (uint64_t)(number - in_registers) * WORD, value};
}

bool loops_over_scope(struct input *input, const struct region *region) {
  const struct step_hooks *hooks = input->target->steps;
  struct path path = {.address = region->address};
  path.registers[hooks->stack_pointer] = (struct value){FROM_STACK, 0, 0};
  pass_argument(hooks, &path, SEARCH_SCOPE, (struct value){FROM_SCOPE, 0, 0});
  pass_argument(hooks, &path, SEARCH_START, (struct value){FROM_NOTHING, 1, 0});
  pass_argument(hooks, &path, SEARCH_SKIPPED, (struct value){FROM_SKIPPED, 0, 0});
  for (unsigned ways = 0; ways < 1U << BEFORE_SECOND_OBJECT; ways++)
    if (passes_all_stages(input, region, path, ways))
      return true;
  return false;
}
