// What an instruction does to addresses, as a few steps that are the same on every architecture.
// They serve to gather evidence, not to prove anything, so they may be rough.
#pragma once

#include <assert.h>

#include "worker/ir/instruction.h"

// Beyond the machine's own general registers.
enum {
  STEP_TEMPORARY = 32, // After an indirect call or jump, it holds the target.
  STEP_SECOND_TEMPORARY,
  STEP_NOTHING, // Reads as unknown, or in a sum as zero.
  STEP_VECTORS, // Compilers move pairs of pointers through vectors. A few stand for all.
  STEP_REGISTERS = STEP_VECTORS + 16,
};

#define MACHINE_REGISTERS (REGISTER_BIT(STEP_TEMPORARY) - 1)
#define STEP_TEMPORARIES (REGISTER_BIT(STEP_TEMPORARY) | REGISTER_BIT(STEP_SECOND_TEMPORARY))
#define ALL_STEP_VECTORS (REGISTER_BIT(STEP_REGISTERS) - REGISTER_BIT(STEP_VECTORS))

// The low word of a vector register. The high one is the next.
static inline unsigned step_vector(unsigned number) {
  return STEP_VECTORS + 2 * number % (STEP_REGISTERS - STEP_VECTORS);
}

// The further words of wide vectors count as memory, at addresses that are made up from this one.
#define VECTOR_SPACE ((int64_t)1 << 47)

// The "sum" is base + (index << shift) + offset.
enum step_kind {
  STEP_SUM,        // result = the sum
  STEP_PAGE,       // result = offset, which a later sum completes
  STEP_DIFFERENCE, // result = base - index
  STEP_MASK,       // result = base, rounded down in the step's `way`
  STEP_CHOICE,     // result = base or index. It is the last step.
  STEP_LOAD,       // result = `size` bytes at the sum
  STEP_STORE,      // `size` bytes at the sum = result
  STEP_COMPARE,    // The flags are set from base and index.
  STEP_TEST_EQUAL, // The flags are asked.
  STEP_TEST_ORDER,
  STEP_SYSTEM_CALL,
};

enum rounding_way {
  ROUNDS_SOMEHOW, // As a shift or a division may.
  ROUNDS_BY_AND,
  ROUNDS_BY_PRODUCT,
};

struct step {
  uint8_t kind;
  uint8_t result;
  uint8_t base;
  uint8_t index;
  uint8_t shift;
  uint8_t size;
  bool is_relative; // The offset is an address that was given relative to the program counter.
  uint8_t way;      // How a mask joins base and index.
  int64_t offset;
};

#define STEPS_IN_AN_INSTRUCTION 16

struct steps {
  struct step items[STEPS_IN_AN_INSTRUCTION];
  unsigned count;
  register_set spoiled; // After the steps, these hold something that the steps do not describe.
};

static inline struct step *add_step(struct steps *steps, enum step_kind kind, unsigned result,
                                    unsigned base, unsigned index, unsigned size) {
  assert(steps->count < STEPS_IN_AN_INSTRUCTION);
  struct step *step = &steps->items[steps->count++];
  *step = (struct step){.kind = (uint8_t)kind,
                        .result = (uint8_t)result,
                        .base = (uint8_t)base,
                        .index = (uint8_t)index,
                        .size = (uint8_t)size};
  return step;
}

// result = base + offset, in whole words.
static inline struct step *add_sum(struct steps *steps, unsigned result, unsigned base,
                                   int64_t offset) {
  struct step *step = add_step(steps, STEP_SUM, result, base, STEP_NOTHING, sizeof offset);
  step->offset = offset;
  return step;
}

static inline void add_product(struct steps *steps, unsigned result, unsigned left, unsigned right,
                               unsigned size) {
  add_step(steps, STEP_MASK, result, left, right, size)->way = ROUNDS_BY_PRODUCT;
}

static inline void add_and(struct steps *steps, unsigned result, unsigned left, unsigned right,
                           unsigned size) {
  add_step(steps, STEP_MASK, result, left, right, size)->way = ROUNDS_BY_AND;
}

static inline void add_test(struct steps *steps, enum step_kind kind) {
  add_step(steps, kind, STEP_NOTHING, STEP_NOTHING, STEP_NOTHING, 0);
}

// The sum or difference that a step makes of two small numbers. It wraps around.
static inline int32_t step_offset_after(const struct step *step, int32_t base, int32_t index) {
  uint32_t added = (uint32_t)((uint64_t)index << step->shift);
  added = step->kind == STEP_DIFFERENCE ? -added : added;
  return (int32_t)((uint32_t)base + added + (uint32_t)step->offset);
}

// Returns the register that holds it.
static inline unsigned add_constant(struct steps *steps, int64_t constant) {
  add_sum(steps, STEP_SECOND_TEMPORARY, STEP_NOTHING, constant);
  return STEP_SECOND_TEMPORARY;
}

// A program's own thread-local variables lie at fixed distances from the thread pointer. With an
// address made up for that, they are like any others.
#define THREAD_POINTER ((int64_t)1 << 48)

#define FOLLOWED_ARGUMENTS 6

// A system call that does what the C library's function of this name does.
struct system_call {
  uint32_t number;
  const char *name;
};

struct input;

// How an architecture's code passes addresses around.
struct step_hooks {
  // For input_list_steps(). `steps` starts empty. What a call destroys is not the instruction's
  // doing.
  void (*list)(struct input *input, const uint8_t *code, const struct instruction *instruction,
               struct steps *steps);
  // Whether the instruction ends the building of a number in parts. May be NULL.
  bool (*completes_number)(const uint8_t *code);
  // The address that the instruction's number is the distance to from the GOT, if the program is
  // to add the GOT's own. Else zero. May be NULL.
  uint64_t (*address_from_got)(struct input *input, const uint8_t *code,
                               const struct instruction *instruction);
  bool (*uses_thread_pointer)(const uint8_t *code);
  uint8_t arguments[FOLLOWED_ARGUMENTS]; // The first three serve system calls too.
  uint8_t later_arguments; // How many more are passed in the registers after the last of those.
  uint8_t result;
  register_set results;   // With the second word of a pair.
  uint8_t result_pointer; // To where a large result goes. STEP_NOTHING if that is an argument.
  uint8_t stack_pointer;
  uint8_t frame_pointer;
  uint8_t link_register; // STEP_NOTHING if calls push their return address.
  uint8_t system_call_number;
  // How far into a table, or a group of objects with one address, the first pointer may lie.
  uint16_t table_reach;
  // Offsets in Linux's ucontext_t: of the first register, and of the program counter.
  uint16_t context_registers;
  uint16_t context_pc;
  struct system_call system_calls[4];
};

// A pair of words is accessed through a temporary, and nearly always on the stack.
static inline bool is_stack_access(const struct step_hooks *hooks, const struct step *step) {
  return step->base == hooks->stack_pointer || step->base == hooks->frame_pointer ||
         step->base == STEP_TEMPORARY;
}
