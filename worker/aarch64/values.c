// Compilers hoist a table's address out of loops, far from its use, and may spill it. Each search
// here has a budget, so that a function's cost stays in proportion; a guard then stands in.
#include "worker/aarch64/values.h"

#include "worker/ir/dataflow.h"

enum {
  MOST_DEFINITIONS = 48,
  DEEPEST_DEFINITION = 8,
  MOST_STEPS_TO_BOUND = 160,
  MOST_STEPS_TO_STORE = 1 << 15,
  WIDEST_INDEX = 16, // In bits.
};

struct search {
  struct function *function;
  unsigned budget;
};

// A 64-bit load or store of one or two general registers, at a fixed offset from its base.
struct access {
  unsigned base;
  int64_t offset;
  unsigned numbers[2];
  unsigned count; // Zero for any other instruction.
  bool is_load;
};

static struct access access_of(uint32_t word) {
  struct access access = {.base = a64_rn(word),
                          .numbers = {a64_rd(word), a64_field(word, 14, 10)},
                          .is_load = a64_bit(word, 22)};
  if ((word & 0xff800000) == 0xf9000000) {
    access.count = 1;
    access.offset = (int64_t)a64_immediate_12(word) * 8;
  } else if ((word & 0xffa00c00) == 0xf8000000) {
    access.count = 1;
    access.offset = sign_extend(word >> 12, 9);
  } else if ((word & 0xff800000) == 0xa9000000) {
    access.count = 2;
    access.offset = sign_extend(word >> 15, 7) * 8;
  }
  return access;
}

struct stack_slot {
  unsigned base;
  int64_t offset;
};

// The last store to the slot among the instructions from `first` up to `end`, or NO_INDEX.
static uint32_t last_store(const struct function *function, uint32_t first, uint32_t end,
                           struct stack_slot slot, unsigned *number) {
  while (end-- > first) {
    struct access access = access_of(a64_word_at(function, end));
    for (unsigned i = 0; i < access.count; i++)
      if (!access.is_load && access.base == slot.base &&
          access.offset + 8 * (int64_t)i == slot.offset) {
        *number = access.numbers[i];
        return end;
      }
  }
  return NO_INDEX;
}

static uint32_t nearest_store(const struct function *function, uint32_t load,
                              struct stack_slot slot, unsigned *number) {
  struct arena scratch = {0};
  bool *seen = arena_new_array(&scratch, bool, function->blocks.count);
  index_vector queue = {0};
  vector_push(&scratch, &queue, function->as_built.block_of[load]);
  uint32_t store = NO_INDEX;
  size_t steps = 0;
  for (size_t next = 0; next < queue.count && store == NO_INDEX && steps < MOST_STEPS_TO_STORE;
       next++) {
    uint32_t index = queue.items[next];
    const struct block *block = &function->blocks.items[index];
    store =
        last_store(function, block->first, next ? block->first + block->size : load, slot, number);
    steps += block->size;
    for (uint32_t i = function->incoming.first[index]; i < function->incoming.first[index + 1];
         i++) {
      uint32_t from = function->edges.items[function->incoming.edges[i]].from;
      if (!seen[from])
        vector_push(&scratch, &queue, from);
      seen[from] = true;
    }
  }
  arena_release(&scratch);
  return store;
}

// NOLINTBEGIN(misc-no-recursion): the budget bounds the depth.
static enum certainty address_in(struct search *search, uint32_t instruction, unsigned number,
                                 unsigned depth, uint64_t *address);

static enum certainty address_from(struct search *search, uint32_t definition, unsigned number,
                                   unsigned depth, uint64_t *address) {
  const struct instruction *instruction = &search->function->instructions.items[definition];
  uint32_t word = a64_word_at(search->function, definition);
  if (instruction->use == USE_ADDRESS || instruction->use == USE_PAGE) {
    *address = instruction->target;
    return VALUE_PROVEN;
  }
  if (a64_is_wide_move(word))
    return address_in(search, definition, a64_rm(word), depth, address);
  if ((word & ~(1U << 22)) >> 22 == A64_ADD_IMMEDIATE >> 22) {
    enum certainty certainty = address_in(search, definition, a64_rn(word), depth, address);
    *address += a64_immediate_12(word) << (a64_bit(word, 22) ? 12 : 0);
    return certainty;
  }
  struct access load = access_of(word);
  if (!load.count || (load.base != A64_SP && load.base != A64_FP))
    return VALUE_UNKNOWN;
  struct stack_slot slot = {load.base, load.offset + (load.numbers[0] == number ? 0 : 8)};
  uint32_t store = nearest_store(search->function, definition, slot, &number);
  return store != NO_INDEX && address_in(search, store, number, depth, address) ? VALUE_LIKELY
                                                                                : VALUE_UNKNOWN;
}

static enum certainty address_in(struct search *search, uint32_t instruction, unsigned number,
                                 unsigned depth, uint64_t *address) {
  if (number == A64_SP || depth == DEEPEST_DEFINITION || !search->budget)
    return VALUE_UNKNOWN;
  search->budget--;
  index_vector definitions = {0};
  bool is_proven = find_definitions(search->function, instruction, number, &definitions);
  bool found = false;
  vector_each (definition, &definitions) {
    uint64_t value = 0;
    enum certainty certainty = address_from(search, *definition, number, depth + 1, &value);
    if (certainty && !found)
      *address = value;
    found |= certainty != VALUE_UNKNOWN;
    is_proven &= certainty == VALUE_PROVEN && value == *address;
    if (found && !is_proven)
      return VALUE_LIKELY;
  }
  return found ? VALUE_PROVEN : VALUE_UNKNOWN;
}

static bool holds_pointer(struct search *search, uint32_t instruction, unsigned number) {
  if (!search->budget)
    return false;
  search->budget--;
  index_vector definitions = {0};
  find_definitions(search->function, instruction, number, &definitions);
  vector_each (definition, &definitions) {
    uint32_t word = a64_word_at(search->function, *definition);
    bool is_single_load = (word & 0xfec00000) == 0xf8400000 && a64_rd(word) == number;
    bool is_pair_load = (word & 0xfe400000) == 0xa8400000 &&
                        (a64_rd(word) == number || a64_field(word, 14, 10) == number);
    if (!is_single_load && !is_pair_load &&
        !is_call(&search->function->instructions.items[*definition]) &&
        !(a64_is_wide_move(word) && holds_pointer(search, *definition, a64_rm(word))))
      return false;
  }
  return true;
}

// What is known while walking back from the use of an index.
struct trail {
  unsigned number;
  bool is_wide;
  unsigned condition; // The flags here are known to meet it, unless it is CONDITION_ALWAYS.
};

static bool clears_upper_half(uint32_t word, unsigned number) {
  bool computes = (word & 0x1c000000) == A64_ADR ? a64_field(word, 25, 24) != 0
                                                 : (word & 0x0e000000) == 0x0a000000;
  bool loads = (word & 0x3ec00000) == 0x38400000 && a64_field(word, 31, 30) != 3;
  return a64_rd(word) == number && (loads || (computes && !a64_bit(word, 31)));
}

static bool upper_half_is_zero(struct function *function, uint32_t instruction, unsigned number) {
  index_vector definitions = {0};
  bool is_zero = find_definitions(function, instruction, number, &definitions);
  vector_each (definition, &definitions)
    is_zero &= clears_upper_half(a64_word_at(function, *definition), number);
  return is_zero;
}

static bool is_limiting_comparison(uint32_t word, struct trail trail) {
  return (word & 0x7fc0001f) == 0x7100001f &&
         (trail.condition == CONDITION_LS || trail.condition == CONDITION_LO);
}

// How many low bits an `and`, a `ubfx` or a `ldrb` leaves, or zero for any other instruction.
static unsigned bits_left(uint32_t word) {
  unsigned rotation = a64_field(word, 21, 16);
  unsigned top = a64_field(word, 15, 10);
  bool is_one_field = a64_bit(word, 22) == a64_bit(word, 31);
  if ((word & 0x7f800000) == 0x12000000 && is_one_field && !rotation)
    return top + 1;
  if ((word & 0x7f800000) == 0x53000000 && top >= rotation)
    return top - rotation + 1;
  return (word & 0xfec00000) == 0x38400000 ? 8 : 0;
}

static struct bound bound_before(struct search *search, uint32_t instruction, struct trail trail);

static struct bound bound_of_result(struct search *search, uint32_t instruction,
                                    struct trail trail) {
  uint32_t word = a64_word_at(search->function, instruction);
  if (a64_rd(word) != trail.number)
    return (struct bound){0};
  trail.is_wide &= a64_bit(word, 31);
  if (a64_is_move(word)) {
    trail.number = a64_rm(word);
    return bound_before(search, instruction, trail);
  }
  unsigned bits = bits_left(word);
  if (!bits || bits > WIDEST_INDEX)
    return (struct bound){0};
  struct bound bound = {0};
  if (!a64_is_load_or_store(word) && !a64_field(word, 21, 16)) // A mask only makes it smaller.
    bound = bound_before(search, instruction, (struct trail){a64_rn(word), false, trail.condition});
  if (!bound.limit || bound.limit > 1U << bits)
    bound.limit = 1U << bits;
  return bound;
}

static struct bound bound_after(struct search *search, uint32_t instruction, struct trail trail) {
  struct function *function = search->function;
  uint32_t word = a64_word_at(function, instruction);
  register_set written = written_between(function, instruction, instruction + 1);
  uint32_t count = 0;
  if (is_limiting_comparison(word, trail))
    count = a64_immediate_12(word) + (trail.condition == CONDITION_LS);
  if (count && a64_rn(word) == trail.number) {
    bool covers = a64_bit(word, 31) || !trail.is_wide ||
                  upper_half_is_zero(function, instruction, trail.number);
    return (struct bound){covers ? count : 0, count};
  }
  if (written & REGISTER_BIT(FLAGS_REGISTER))
    trail.condition = CONDITION_ALWAYS;
  struct bound bound = written & REGISTER_BIT(trail.number)
                           ? bound_of_result(search, instruction, trail)
                           : bound_before(search, instruction, trail);
  // What was compared may be another copy of the index.
  if (!bound.expected && !bound.limit)
    bound.expected = count;
  return bound;
}

static struct bound bound_across(struct search *search, const struct edge *edge,
                                 struct trail trail) {
  const struct block *source = &search->function->blocks.items[edge->from];
  uint32_t last = source->first + source->size - 1;
  uint32_t word = a64_word_at(search->function, last);
  if (search->function->instructions.items[last].kind == KIND_BRANCH && a64_branches_on_flags(word))
    trail.condition = a64_field(word, 3, 0) ^ (edge->kind == EDGE_FALL);
  return bound_after(search, last, trail);
}

static struct bound bound_before(struct search *search, uint32_t instruction, struct trail trail) {
  const struct function *function = search->function;
  if (!search->budget || trail.number == A64_SP)
    return (struct bound){0};
  search->budget--;
  uint32_t index = function->as_built.block_of[instruction];
  if (instruction > function->blocks.items[index].first)
    return bound_after(search, instruction - 1, trail);
  struct bound all = {0};
  bool is_proven = !function->blocks.items[index].is_entry;
  for (uint32_t i = function->incoming.first[index]; i < function->incoming.first[index + 1]; i++) {
    struct bound one =
        bound_across(search, &function->edges.items[function->incoming.edges[i]], trail);
    is_proven &= one.limit != 0;
    all.limit = (uint32_t)max_u64(all.limit, one.limit);
    all.expected = (uint32_t)max_u64(all.expected, one.expected);
  }
  all.limit = is_proven ? all.limit : 0;
  return all;
}
// NOLINTEND(misc-no-recursion)

enum certainty a64_address_in(struct function *function, uint32_t instruction, unsigned number,
                              uint64_t *address) {
  return address_in(&(struct search){function, MOST_DEFINITIONS}, instruction, number, 0, address);
}

struct bound a64_bound_of(struct function *function, uint32_t instruction, unsigned number,
                          bool is_wide) {
  return bound_before(&(struct search){function, MOST_STEPS_TO_BOUND}, instruction,
                      (struct trail){number, is_wide, CONDITION_ALWAYS});
}

bool a64_jumps_to_pointer(struct function *function, uint32_t jump) {
  return holds_pointer(&(struct search){function, MOST_DEFINITIONS}, jump,
                       a64_rn(a64_word_at(function, jump)));
}
