// Finds where instructions end, and which of them have a field that could hold an address, with an
// automaton that takes one step a byte and never branches. It knows the ordinary encodings only,
// and learns those from the decoder, by trying each opcode.
//
// It exists only for speed. Without it, tests/bench/race finds that bfarm takes 4% more CPU time to
// optimize libLLVM-14 and libclang-cpp, and 1% more to instrument them.
#include "worker/x86_64/skim.h"

#include <assert.h>
#include <pthread.h>

#include "worker/x86_64/x86_64.h"

enum {
  MOST_STATES = 64,
  LONGEST_TAIL = 9, // A SIB byte, a displacement and an immediate.
  LONGEST_INSTRUCTION = 15,
  EXTENSIONS = 8,
  STREAMS = 4,
  SHORTEST_STREAM = 24,
};

// A state is what must follow the bytes so far. The first three all expect a new instruction.
enum {
  STATE_UNKNOWN = SKIM_INSIDE,
  STATE_TAIL, // Two for each number of bytes that are left: dull, then notable.
  FIRST_FREE_STATE = STATE_TAIL + 2 * LONGEST_TAIL,
};

// What prefixes say of an operand's size.
enum {
  HAS_OPERAND_PREFIX = 1,
  HAS_REX_W = 2,
  CONTEXTS = 4,
};

struct automaton {
  uint8_t next[UINT8_MAX + 1][MOST_STATES]; // By byte, since that is known long before the state.
  uint64_t meanings[MOST_STATES];           // Of the states that are shared.
  unsigned count;
};

static uint8_t tail_state(unsigned left, bool is_notable) {
  assert(left <= LONGEST_TAIL);
  if (!left)
    return is_notable ? SKIM_NOTABLE : SKIM_DULL;
  return (uint8_t)(STATE_TAIL + 2 * (left - 1) + is_notable);
}

static uint8_t new_state(struct automaton *automaton) {
  assert(automaton->count < MOST_STATES);
  return (uint8_t)automaton->count++;
}

// False if it is new, and has yet to be filled in. `meaning` is not zero.
static bool find_state(struct automaton *automaton, uint64_t meaning, uint8_t *state) {
  for (*state = FIRST_FREE_STATE; *state < automaton->count; ++*state)
    if (automaton->meanings[*state] == meaning)
      return true;
  automaton->meanings[new_state(automaton)] = meaning;
  return false;
}

// What follows an opcode and its operand, if any.
struct ending {
  uint8_t size;
  bool is_notable;
  bool is_valid;
};

static uint8_t number_of(struct ending ending) {
  return (uint8_t)(ending.size << 2 | ending.is_notable << 1 | ending.is_valid);
}

// A SIB byte that names no base brings a displacement, where ModRM has promised none.
static uint8_t sib_state(struct automaton *automaton, struct ending ending) {
  uint8_t state = 0;
  if (!find_state(automaton, ~(uint64_t)number_of(ending), &state))
    for (unsigned sib = 0; sib <= UINT8_MAX; sib++)
      automaton->next[sib][state] = (sib & 7) == RBP ? tail_state(ending.size + 4U, true)
                                                     : tail_state(ending.size, ending.is_notable);
  return state;
}

static uint8_t state_after_modrm(struct automaton *automaton, unsigned modrm,
                                 struct ending ending) {
  unsigned mode = modrm >> 6;
  unsigned has_sib = mode != 3 && (modrm & 7) == RSP;
  bool is_long = mode == 2 || (!mode && (modrm & 7) == RBP);
  if (!ending.is_valid)
    return STATE_UNKNOWN;
  if (has_sib && !mode)
    return sib_state(automaton, ending);
  return tail_state(has_sib + (is_long ? 4 : mode == 1) + ending.size,
                    ending.is_notable || is_long);
}

// The start of an instruction, followed by zeros.
struct probe {
  uint8_t code[32];
  unsigned size;
};

static struct probe extended(struct probe probe, unsigned byte) {
  probe.code[probe.size++] = (uint8_t)byte;
  return probe;
}

static struct ending try_probe(const struct probe *probe, struct instruction *instruction) {
  x86_decode((struct bytes){probe->code, sizeof probe->code}, 0, instruction);
  if (instruction->kind == KIND_INVALID)
    return (struct ending){0};
  return (struct ending){(uint8_t)(instruction->size - probe->size),
                         instruction->displacement || instruction->immediate ||
                             instruction->kind == KIND_INDIRECT_JUMP ||
                             instruction->flags & IS_SYSTEM_CALL,
                         true};
}

static uint8_t state_after_opcode(struct automaton *automaton, struct probe opcode) {
  struct instruction instruction;
  struct ending ending = try_probe(&opcode, &instruction);
  if (!ending.is_valid)
    return STATE_UNKNOWN;
  struct x86_form form;
  x86_form_of(opcode.code, &instruction, &form);
  if (!form.has_modrm)
    return tail_state(ending.size, ending.is_notable);
  struct ending endings[EXTENSIONS];
  uint64_t meaning = 0;
  for (unsigned extension = 0; extension < EXTENSIONS; extension++) {
    struct probe with_memory = extended(opcode, extension << 3);
    struct probe with_register = extended(opcode, 0xc0 | extension << 3);
    endings[extension] = try_probe(&with_memory, &instruction);
    if (number_of(endings[extension]) != number_of(try_probe(&with_register, &instruction)))
      endings[extension] = (struct ending){0};
    meaning = meaning << 8 | number_of(endings[extension]);
  }
  uint8_t state = STATE_UNKNOWN;
  if (meaning && !find_state(automaton, meaning, &state))
    for (unsigned modrm = 0; modrm <= UINT8_MAX; modrm++)
      automaton->next[modrm][state] = state_after_modrm(automaton, modrm, endings[modrm >> 3 & 7]);
  return state;
}

static uint8_t uniform_state(struct automaton *automaton, uint8_t next) {
  uint8_t state = 0;
  if (!find_state(automaton, ~((uint64_t)next << 8), &state))
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
      automaton->next[byte][state] = next;
  return state;
}

// In the two maps of three-byte opcodes, all have one shape. Those of 0F 01 and 0F 78 depend on
// prefixes.
static uint8_t escape_state(struct automaton *automaton, struct probe escape) {
  uint8_t state = new_state(automaton);
  for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
    struct probe opcode = extended(escape, byte);
    uint8_t next = STATE_UNKNOWN;
    if (byte == 0x38 || byte == 0x3a)
      next = uniform_state(automaton, state_after_opcode(automaton, extended(opcode, 0)));
    else if (byte != 0x01 && byte != 0x78)
      next = state_after_opcode(automaton, opcode);
    automaton->next[byte][state] = next;
  }
  return state;
}

static void fill_context(struct automaton *automaton, const uint8_t *states, unsigned context) {
  static const uint8_t idle_prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0xf2, 0xf3};
  // Vector encodings, and prefixes that make some instructions invalid.
  static const uint8_t rarities[] = {0x62, 0x8f, 0xc4, 0xc5, OP_ADDRESS_SIZE, OP_LOCK};
  unsigned without_rex = context & HAS_OPERAND_PREFIX;
  struct probe prefixes = without_rex ? (struct probe){{0x66}, 1} : (struct probe){0};
  if (context & HAS_REX_W)
    prefixes = extended(prefixes, 0x48);
  for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
    uint8_t next = STATE_UNKNOWN;
    if ((byte & 0xf0) == 0x40)
      next = states[without_rex | (byte & 8 ? HAS_REX_W : 0)];
    else if (byte == 0x66)
      next = states[HAS_OPERAND_PREFIX];
    else if (memchr(idle_prefixes, (int)byte, sizeof idle_prefixes))
      next = states[without_rex];
    else if (byte == OP_ESCAPE)
      next = escape_state(automaton, extended(prefixes, byte));
    else if (!memchr(rarities, (int)byte, sizeof rarities))
      next = state_after_opcode(automaton, extended(prefixes, byte));
    automaton->next[byte][states[context]] = next;
  }
}

// Constant once it is built.
static struct automaton built;

static void build(void) {
  built.count = FIRST_FREE_STATE;
  uint8_t contexts[CONTEXTS];
  for (unsigned context = 0; context < CONTEXTS; context++)
    contexts[context] = new_state(&built);
  for (unsigned context = 0; context < CONTEXTS; context++)
    fill_context(&built, contexts, context);
  for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
    uint8_t *next = built.next[byte];
    next[SKIM_DULL] = next[SKIM_NOTABLE] = next[STATE_UNKNOWN] = next[contexts[0]];
    for (unsigned left = 1; left <= LONGEST_TAIL; left++) {
      next[tail_state(left, false)] = tail_state(left - 1, false);
      next[tail_state(left, true)] = tail_state(left - 1, true);
    }
  }
}

// Each step waits for the one before, so several parts of `length` bytes are run at once, as if
// each began with an instruction.
static void run_streams(const uint8_t *code, size_t length, uint8_t *marks) {
  size_t states[STREAMS] = {0};
  for (size_t i = 0; i < length; i++) {
#pragma GCC unroll 4
    for (size_t stream = 0; stream < STREAMS; stream++) {
      states[stream] = built.next[code[stream * length + i]][states[stream]];
      marks[stream * length + i] = (uint8_t)states[stream];
    }
  }
}

// A part that began wrongly falls into step after a few bytes. Those are run again.
static void mend_stream(const uint8_t *code, size_t start, size_t end, uint8_t *marks) {
  for (size_t i = start; i < end; i++) {
    uint8_t state = built.next[code[i]][marks[i - 1]];
    if (state == marks[i])
      return;
    marks[i] = state;
  }
}

// A row of prefixes can make an instruction too long. It then fills one of the marks' words.
static bool has_overlong(const uint8_t *marks, size_t size) {
  const uint64_t ones = UINT64_MAX / UINT8_MAX;
  for (size_t word = 0; word + sizeof ones <= size; word += sizeof ones) {
    uint64_t eight = load_le(marks + word, sizeof eight);
    if ((eight - SKIM_INSIDE * ones) & ~eight & ones << 7)
      continue;
    size_t first = word;
    size_t last = word + sizeof ones - 1;
    while (first && marks[first - 1] >= SKIM_INSIDE)
      first--;
    while (marks[last] >= SKIM_INSIDE)
      last++;
    if (last - first >= LONGEST_INSTRUCTION)
      return true;
  }
  return false;
}

bool x86_skim(struct bytes code, uint8_t *marks) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, build);
  size_t length = code.size / STREAMS < SHORTEST_STREAM ? 0 : code.size / STREAMS;
  run_streams(code.data, length, marks);
  for (size_t stream = 1; stream < STREAMS; stream++)
    mend_stream(code.data, stream * length, (stream + 1) * length, marks);
  uint8_t state = length ? marks[STREAMS * length - 1] : SKIM_DULL;
  for (size_t i = STREAMS * length; i < code.size; i++)
    marks[i] = state = built.next[code.data[i]][state];
  return state < SKIM_INSIDE && !memchr(marks, STATE_UNKNOWN, code.size) &&
         !has_overlong(marks, code.size);
}
