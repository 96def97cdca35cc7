// Runs random instructions on the processor, or qemu, to see that a64_effects() tells the truth:
// other registers keep their values, and registers that are not read have no bearing on results.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "worker/aarch64/decode.h"

enum {
  GENERAL = 31,
  FLAGS_SLOT = 31,
  // Every register points into the first window, so any sum of two points into the second.
  WINDOW = 0x1000,
  FIRST_WINDOW = 0x10000,
  SECOND_WINDOW = 0x20c00,
  POINTER = FIRST_WINDOW + 0x800,
};

struct state {
  uint64_t registers[GENERAL + 1];
  uint64_t vectors[64];
  uint8_t memory[2][WINDOW];
};

// step(state) loads all registers, runs the word at `slot`, and stores them again.
extern const char step[], slot[], step_end[];
__asm__(
    ".macro each single\n"
    ".irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
    "  \\single x\\n, [x0, #8*\\n]\n"
    ".endr\n"
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "  \\single q\\n, [x0, #256+16*\\n]\n"
    ".endr\n"
    ".endm\n"
    ".text\n.globl step, slot, step_end\n"
    "step: stp x0, x1, [sp, #-32]!\n"
    "  ldr x1, [x0, #248]\n  msr nzcv, x1\n  each ldr\n  ldr x0, [x0]\n  clrex\n"
    "  b slot\nback:\n"
    "  str x0, [sp, #16]\n  ldr x0, [sp]\n  each str\n"
    "  ldr x1, [sp, #16]\n  str x1, [x0]\n  mrs x1, nzcv\n  str x1, [x0, #248]\n"
    "  ldr x1, [sp, #8]\n  br x1\n"
    // An emulator translates a whole page anew when it changes.
    ".org step + 4096\nslot: nop\n  b back\nstep_end:\n");

static sigjmp_buf resumption;

static void on_fault(int number) {
  siglongjmp(resumption, number);
}

static void on_completion(void) {
  siglongjmp(resumption, -1);
}

static bool execute(const uint8_t *code, struct state *state) {
  memcpy((void *)FIRST_WINDOW, state->memory[0], WINDOW);
  memcpy((void *)SECOND_WINDOW, state->memory[1], WINDOW);
  int outcome = sigsetjmp(resumption, 0);
  if (!outcome)
    ((void (*)(struct state *, void (*)(void)))code)(state, on_completion);
  memcpy(state->memory[0], (void *)FIRST_WINDOW, WINDOW);
  memcpy(state->memory[1], (void *)SECOND_WINDOW, WINDOW);
  return outcome < 0;
}

static register_set bit_of(unsigned index) {
  return REGISTER_BIT(index == FLAGS_SLOT ? FLAGS_REGISTER : index);
}

static void scramble(struct state *state, register_set registers, uint32_t word, uint64_t *seed) {
  for (unsigned i = 0; i <= GENERAL; i++) {
    uint64_t value = next_random(seed);
    if (i == FLAGS_SLOT)
      value &= 0xf0000000;
    else if (a64_is_load_or_store(word))
      value = POINTER + (value & 0xf0);
    if (registers & bit_of(i))
      state->registers[i] = value;
  }
}

// Most random words are no instruction, and the rarer groups would hardly ever come up.
static uint32_t random_word(uint64_t *seed) {
  static const uint32_t groups[][2] = {
      {0, 0},
      {0x0a000000, 0x08000000}, // Loads and stores.
      {0x3f007c00, 0x08007c00}, // Exclusive and ordered ones.
      {0x0e000000, 0x0a000000}, // Arithmetic on registers.
      {0x1f208010, 0x1a000000}, // Carries, conditions, and operations of one or two sources.
      {0x7fffe000, 0x5ac00000},
      {0x7f20fc00, 0x1e200000}, // Conversions.
      {0xff200007, 0x1e200000}, // Comparisons of floats.
      {0x9fe08400, 0x0e000400}, // Moves to and from vectors.
  };
  const uint32_t *group = groups[next_random(seed) % COUNT_OF(groups)];
  uint32_t word = ((uint32_t)next_random(seed) & ~group[0]) | group[1];
  if (a64_has_unsigned_offset(word))
    return word & ~0x003f0000U;
  return (word & 0x3b200c00) == 0x38200800 ? word & ~0x1000U : word; // An unscaled index.
}

static bool is_scalable(uint32_t word) {
  return a64_field(word, 28, 25) == 2;
}

static bool can_try(uint32_t word, struct effects effects) {
  struct instruction instruction;
  a64_decode((struct bytes){(const uint8_t *)&word, A64_SIZE}, 0, &instruction);
  bool may_stray =
      is_scalable(word) ? a64_bit(word, 31) : a64_is_load_or_store(word) && a64_rn(word) == A64_SP;
  return instruction.kind == KIND_PLAIN && instruction.use == USE_NONE && !may_stray &&
         a64_field(word, 28, 26) != 5 && !(effects.writes & REGISTER_BIT(A64_SP));
}

// The architecture leaves open what happens when a written register has two roles.
static bool is_unpredictable(uint32_t word) {
  return a64_is_load_or_store(word) && a64_field(word, 29, 28) == 0 && !a64_bit(word, 26) &&
         a64_field(word, 14, 10) != 31 && !a64_bit(word, 21);
}

static bool agrees(uint32_t word, struct effects effects, const struct state *before,
                   const struct state *after, const struct state *other) {
  for (unsigned i = 0; i <= GENERAL; i++) {
    if (!(effects.writes & bit_of(i)) && after->registers[i] != before->registers[i])
      return false;
    if (effects.kills & bit_of(i) && after->registers[i] != other->registers[i])
      return false;
  }
  // SVE has registers of its own, which the two runs do not start with alike.
  return is_scalable(word) || (!memcmp(after->vectors, other->vectors, sizeof(after->vectors)) &&
                               !memcmp(after->memory, other->memory, sizeof(after->memory)));
}

int main(int count, char **arguments) {
  unsigned long words = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  uint8_t *code =
      mmap(NULL, (size_t)(step_end - step), PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0);
  if (code == MAP_FAILED || mmap((void *)FIRST_WINDOW, 2 * FIRST_WINDOW, PROT_READ | PROT_WRITE,
                                 flags | MAP_FIXED, -1, 0) == MAP_FAILED)
    return 2;
  memcpy(code, step, (size_t)(step_end - step));
  __builtin___clear_cache((char *)code, (char *)code + (slot - step));
  const struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_NODEFER};
  sigaction(SIGILL, &action, NULL);
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGBUS, &action, NULL);

  static struct state before, after, other;
  uint64_t seed = 1;
  for (size_t i = 0; i < sizeof(before); i++)
    ((uint8_t *)&before)[i] = (uint8_t)next_random(&seed);
  unsigned tried = 0, wrong = 0;
  for (unsigned round = 0; round < words; round++) {
    uint32_t word = random_word(&seed);
    struct effects effects = a64_effects(word);
    if (!can_try(word, effects) || is_unpredictable(word))
      continue;
    store_le(code + (slot - step), word, A64_SIZE);
    __builtin___clear_cache((char *)code + (slot - step), (char *)code + (step_end - step));
    scramble(&before, ALL_REGISTERS, word, &seed);
    after = other = before;
    scramble(&other, ~effects.reads, word, &seed);
    if (!execute(code, &after) || !execute(code, &other))
      continue;
    tried++;
    if (!agrees(word, effects, &before, &after, &other) && wrong++ < 20)
      fprintf(stderr, "wrong effects for %08x\n", word);
  }
  printf("%u\n", tried);
  return wrong != 0;
}
