// x86-64 instructions as the steps of worker/ir/steps.h.
#include "worker/x86_64/steps.h"

#define FLAGS REGISTER_BIT(FLAGS_REGISTER)
#define GENERAL_REGISTERS (REGISTER_BIT(R15 + 1) - 1)

enum {
  // The eight operations of the opcodes below 0x40, and of group 1.
  ADD = 0,
  ADC = 2,
  SBB = 3,
  XOR = 6,
  GROUP2_SHL = 4,
  GROUP3_NEG = 3,
  GROUP3_DIV = 6,
  GROUP5_PUSH = 6,
  FS_OVERRIDE = 0x64,
  LONGEST_THREAD_ACCESS = 6, // In instructions, from a variable's distance to its use.
  IF_LESS = 12,              // The last four conditions are signed comparisons.
};

static unsigned step_register(unsigned number) {
  return number <= R15 ? number : STEP_NOTHING;
}

static bool uses_thread_pointer(const uint8_t *code) {
  return code[0] == FS_OVERRIDE;
}

// The variables precede the thread pointer, and the word there holds the pointer itself.
static void add_thread_access(const struct subject *subject, enum step_kind kind, unsigned result,
                              unsigned size) {
  int64_t distance = subject->form.displacement;
  unsigned base = step_register(subject->form.base);
  bool is_pointer = kind == STEP_LOAD && !distance && base == STEP_NOTHING;
  struct step *step =
      add_step(subject->steps, is_pointer ? STEP_PAGE : kind, result, base, STEP_NOTHING, size);
  step->is_relative = true;
  step->offset = THREAD_POINTER + distance;
}

void x86_add_access(const struct subject *subject, enum step_kind kind, unsigned result,
                    unsigned size) {
  const struct x86_form *form = &subject->form;
  if (subject->is_thread_local) {
    add_thread_access(subject, kind, result, size);
    return;
  }
  if (form->odd_addressing) {
    subject->steps->spoiled |= kind == STEP_STORE ? 0 : REGISTER_BIT(result);
    return;
  }
  struct step *step = add_step(subject->steps, kind, result, step_register(form->base),
                               step_register(form->index), size);
  step->shift = (uint8_t)__builtin_ctz(form->scale);
  step->is_relative = form->base == X86_RIP;
  step->offset = step->is_relative ? (int64_t)subject->instruction->target : form->displacement;
}

// The register that holds the r/m operand.
static unsigned fetch(const struct subject *subject, unsigned size) {
  if (!subject->form.is_memory)
    return subject->form.base;
  if (subject->form.odd_addressing && !subject->is_thread_local)
    return STEP_NOTHING;
  x86_add_access(subject, STEP_LOAD, STEP_TEMPORARY, size);
  return STEP_TEMPORARY;
}

static void copy(const struct subject *subject, unsigned to, unsigned from, unsigned size) {
  if (from == STEP_NOTHING)
    subject->steps->spoiled |= REGISTER_BIT(to);
  else
    add_step(subject->steps, STEP_SUM, to, from, STEP_NOTHING, size);
}

// Sets the r/m operand.
static void put(const struct subject *subject, unsigned from) {
  if (subject->form.is_memory)
    x86_add_access(subject, STEP_STORE, from, subject->form.operand_size);
  else if (from != subject->form.base)
    copy(subject, subject->form.base, from, subject->form.operand_size);
}

static void push(const struct subject *subject, unsigned from) {
  add_step(subject->steps, STEP_STORE, from, RSP, STEP_NOTHING, WORD)->offset = -WORD;
  add_sum(subject->steps, RSP, RSP, -WORD);
}

static void add_condition(const struct subject *subject) {
  unsigned condition = subject->form.opcode & 0xe; // The lowest bit negates.
  if (condition == IF_EQUAL)
    add_test(subject->steps, STEP_TEST_EQUAL);
  else if (condition == IF_BELOW || condition == IF_BELOW_OR_EQUAL || condition >= IF_LESS)
    add_test(subject->steps, STEP_TEST_ORDER);
}

// Leaves the result in `left`.
static void calculate(const struct subject *subject, unsigned operation, unsigned left,
                      unsigned right) {
  struct steps *steps = subject->steps;
  unsigned size = subject->form.operand_size;
  if (operation == GROUP1_CMP || operation == GROUP1_SUB)
    add_step(steps, STEP_COMPARE, STEP_NOTHING, left, right, size);
  else
    steps->spoiled |= FLAGS;
  if (operation == ADC || operation == SBB)
    add_test(steps, STEP_TEST_ORDER);
  if (operation == ADD && right != STEP_NOTHING)
    add_step(steps, STEP_SUM, left, left, right, size);
  else if (operation == GROUP1_SUB)
    add_step(steps, STEP_DIFFERENCE, left, left, right, size);
  else if (operation == GROUP1_AND)
    add_and(steps, left, left, right, size);
  else if (operation == XOR && left == right)
    add_step(steps, STEP_SUM, left, STEP_NOTHING, STEP_NOTHING, size);
  else if (operation != GROUP1_CMP) // Of nothing, a mask makes an unknown value.
    add_step(steps, STEP_MASK, left, STEP_NOTHING, STEP_NOTHING, size);
}

static void update(const struct subject *subject, unsigned operation, unsigned right) {
  unsigned left = fetch(subject, subject->form.operand_size);
  calculate(subject, operation, left, right);
  if (operation != GROUP1_CMP)
    put(subject, left);
}

static bool list_arithmetic(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  unsigned operation = form->opcode >> 3;
  if (!(form->opcode & 1)) // On bytes.
    return false;
  if (form->opcode & 4)
    calculate(subject, operation, RAX, add_constant(subject->steps, form->immediate));
  else if (form->opcode & 2)
    calculate(subject, operation, form->reg, fetch(subject, form->operand_size));
  else
    update(subject, operation, form->reg);
  return true;
}

static bool list_group_five(const struct subject *subject) {
  unsigned operation = subject->form.reg & 7;
  if (operation < GROUP5_CALL)
    update(subject, ADD, add_constant(subject->steps, operation == GROUP5_INC ? 1 : -1));
  else if (operation == GROUP5_PUSH)
    push(subject, fetch(subject, WORD));
  else
    copy(subject, STEP_TEMPORARY, fetch(subject, WORD), WORD);
  return true;
}

// movs, cmps, stos, lods and scas. With a prefix, rcx counts the elements.
static void list_string_accesses(const struct subject *subject) {
  unsigned operation = subject->form.opcode & ~1U;
  unsigned size = subject->form.opcode & 1 ? subject->form.operand_size : 1;
  unsigned index = add_constant(subject->steps, 0); // Shows that the access moves on.
  const struct {
    bool applies;
    enum step_kind kind;
    unsigned base;
  } accesses[] = {
      {operation <= 0xa6 || operation == 0xac, STEP_LOAD, RSI},
      {operation != 0xac, operation == 0xa4 || operation == 0xaa ? STEP_STORE : STEP_LOAD, RDI}};
  for (size_t i = 0; i < COUNT_OF(accesses); i++) {
    if (!accesses[i].applies)
      continue;
    add_step(subject->steps, accesses[i].kind, STEP_NOTHING, accesses[i].base, index, size);
    subject->steps->spoiled |= REGISTER_BIT(accesses[i].base);
    if (subject->form.prefix_count)
      add_sum(subject->steps, RCX, RCX, -1);
  }
  subject->steps->spoiled |= FLAGS | (subject->form.prefix_count ? REGISTER_BIT(RCX) : 0) |
                             (operation == 0xac ? REGISTER_BIT(RAX) : 0);
}

// The large code model's moves between the accumulator and an address of 64 bits.
static void move_by_address(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  struct step *step =
      add_step(subject->steps, form->opcode & 2 ? STEP_STORE : STEP_LOAD, RAX, STEP_NOTHING,
               STEP_NOTHING, form->opcode & 1 ? form->operand_size : 1);
  step->offset = form->immediate;
}

static bool list_rounding(const struct subject *subject, unsigned left, unsigned right) {
  if (subject->form.is_memory && left == subject->form.base)
    return false;
  add_step(subject->steps, STEP_MASK, left, left, right, subject->form.operand_size);
  subject->steps->spoiled |= FLAGS;
  return true;
}

static bool list_product(const struct subject *subject, unsigned result, unsigned factor,
                         int64_t number) {
  add_product(subject->steps, result, factor, add_constant(subject->steps, number),
              subject->form.operand_size);
  subject->steps->spoiled |= FLAGS;
  return true;
}

// gcc clears the low 8 or 16 bits of an address by setting that part of the register to zero.
static bool list_clearing(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  bool is_xor = (form->opcode & ~3) == XOR << 3 && !form->is_memory && form->base == form->reg;
  bool is_move = (form->opcode & 0xf0) == 0xb0 && !form->immediate;
  bool is_byte = is_xor ? !(form->opcode & 1) : form->opcode < OP_MOV_IMMEDIATE;
  // Without a REX prefix, the later numbers name the second bytes of the first registers.
  bool is_low = is_byte ? form->has_rex || form->base < RSP : form->operand_size == 2;
  if ((!is_xor && !is_move) || !is_low)
    return false;
  add_and(subject->steps, form->base, form->base,
          add_constant(subject->steps, is_byte ? ~(int64_t)UINT8_MAX : ~(int64_t)UINT16_MAX), WORD);
  subject->steps->spoiled |= is_xor ? FLAGS : 0;
  return true;
}

static bool list_one_byte(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  struct steps *steps = subject->steps;
  if (list_clearing(subject))
    return true;
  switch (form->opcode) {
  case 0x00 ... 0x3f:
    return list_arithmetic(subject);
  case OP_PUSH ... OP_PUSH + 7:
    push(subject, form->base);
    return true;
  case OP_POP ... OP_POP + 7:
    add_step(steps, STEP_LOAD, form->base, RSP, STEP_NOTHING, WORD);
    add_sum(steps, RSP, RSP, WORD);
    return true;
  case 0x68: // push of a number
  case 0x6a:
    push(subject, add_constant(steps, form->immediate));
    return true;
  case 0xc9: // leave
    add_sum(steps, RSP, RBP, WORD);
    add_step(steps, STEP_LOAD, RBP, RBP, STEP_NOTHING, WORD);
    return true;
  case OP_MOVSXD:
    copy(subject, form->reg, fetch(subject, sizeof(int32_t)), WORD);
    return true;
  case OP_JCC_SHORT ... OP_JCC_SHORT + 15:
    add_condition(subject);
    return true;
  case OP_GROUP1_IMM32:
  case OP_GROUP1_IMM8:
    update(subject, form->reg & 7, add_constant(steps, form->immediate));
    return true;
  case OP_MOV_TO_RM:
    put(subject, form->reg);
    return true;
  case OP_MOV_TO_REG:
  case OP_LEA:
    if (form->is_memory)
      x86_add_access(subject, form->opcode == OP_LEA ? STEP_SUM : STEP_LOAD, form->reg,
                     form->operand_size);
    else
      copy(subject, form->reg, form->base, form->operand_size);
    return true;
  case 0xa0 ... 0xa3:
    move_by_address(subject);
    return true;
  case 0xa4 ... 0xa7:
  case 0xaa ... 0xaf:
    list_string_accesses(subject);
    return true;
  case OP_MOV_IMMEDIATE ... OP_MOV_IMMEDIATE + 7:
  case OP_MOV_RM_IMMEDIATE:
    put(subject, add_constant(steps, form->immediate));
    return true;
  case 0xc1: // Shifts, like divisions and multiplications, may round to a page.
    if ((form->reg & 7) == GROUP2_SHL && !form->is_memory)
      return list_product(subject, form->base, form->base, (int64_t)1 << (form->immediate & 31));
    return list_rounding(subject, form->base, STEP_NOTHING);
  case 0xd3:
    return list_rounding(subject, form->base, STEP_NOTHING);
  case 0x69: // imul
  case 0x6b:
    return list_product(subject, form->reg, fetch(subject, form->operand_size), form->immediate);
  case 0xf7:
    if ((form->reg & 7) >= GROUP3_DIV) {
      steps->spoiled |= REGISTER_BIT(RDX);
      return list_rounding(subject, RAX, STEP_NOTHING);
    }
    if (form->is_memory || (form->reg & 7) != GROUP3_NEG)
      return false;
    add_step(steps, STEP_DIFFERENCE, form->base, STEP_NOTHING, form->base, form->operand_size);
    steps->spoiled |= FLAGS;
    return true;
  case OP_GROUP5:
    return list_group_five(subject);
  case OP_CLTQ:
  case OP_CALL:
    return true;
  default:
    return false;
  }
}

static bool list_two_byte(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  switch (form->opcode) {
  case 0x05:
    add_test(subject->steps, STEP_SYSTEM_CALL);
    return false;
  case 0xae: // Fences, among others.
    return !form->is_memory && !form->prefix_count;
  case 0xaf: // imul
    return list_rounding(subject, form->reg, fetch(subject, form->operand_size));
  case 0x0d: // Prefetches and nops access nothing.
  case 0x18 ... 0x1f:
    return true;
  case OP_CMOV ... OP_CMOV + 15: {
    add_condition(subject);
    unsigned other = fetch(subject, form->operand_size);
    add_step(subject->steps, STEP_CHOICE, form->reg, form->reg, other, form->operand_size);
    return true;
  }
  case OP_JCC_NEAR ... OP_JCC_NEAR + 31: // And setcc.
    add_condition(subject);
    return form->opcode < OP_JCC_NEAR + 16;
  default:
    return x86_list_vector_move(subject);
  }
}

// Of the instructions that have no steps of their own: exchanges, and moves of bytes and vectors.
static bool is_other_store(const struct x86_form *form) {
  static const uint8_t plain[] = {0x86, 0x87, 0x88, 0xc6};
  static const uint8_t escaped[] = {0x11, 0x13, 0x17, 0x29, 0x2b, 0x7f,
                                    0xb0, 0xb1, 0xc3, 0xd6, 0xe7};
  if (form->map == MAP_ONE_BYTE)
    return memchr(plain, form->opcode, sizeof plain);
  return (form->map == MAP_0F || form->vector_map == MAP_0F) &&
         memchr(escaped, form->opcode, sizeof escaped);
}

static unsigned other_access_size(const struct x86_form *form) {
  if (form->map == MAP_ONE_BYTE)
    return form->opcode & 1 ? form->operand_size : 1;
  if (form->map == MAP_0F && (form->opcode & 0xf6) == OP_MOVZX_BYTE) // And movsx.
    return 1 + (form->opcode & 1);
  bool is_move = form->opcode == 0x6f || form->opcode == 0x7f;
  if (form->opcode == 0xd6 || (!is_move && form->selector >= 0xf2))
    return WORD;
  return form->vector_size;
}

// In a program, the linker turns the load of a thread-local variable's distance into a number.
static bool sets_thread_distance(const struct input *input, const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  if (!x86_is(form, OP_MOV_RM_IMMEDIATE) || form->is_memory || form->operand_size != WORD ||
      form->immediate > -WORD)
    return false;
  struct instruction next = *subject->instruction;
  for (unsigned i = 0; i < LONGEST_THREAD_ACCESS && !ends_block(&next); i++) {
    struct bytes code = input_decode(input, end_of(&next), &next);
    if (next.kind == KIND_PLAIN && uses_thread_pointer(code.data)) {
      struct x86_form access;
      x86_form_of(code.data, &next, &access);
      if (access.is_memory && access.base == form->base)
        return true;
    }
  }
  return false;
}

static register_set both_words(unsigned number) {
  return number == X86_NO_REGISTER ? 0 : (register_set)3 << step_vector(number);
}

static bool is_on_integers(const struct x86_form *form) {
  if (form->map == MAP_0F)
    return form->opcode < 0x10 || (form->opcode >= OP_JCC_NEAR && form->opcode < 0xc2);
  return form->map == MAP_ONE_BYTE ||
         ((form->map == MAP_0F38 || form->vector_map > MAP_0F) && form->opcode >= 0xf0);
}

// Those that an instruction of unknown meaning may write.
static register_set vectors_named(const struct x86_form *form) {
  if (!form->has_modrm || is_on_integers(form))
    return 0;
  return both_words(form->reg) | both_words(form->is_memory ? X86_NO_REGISTER : form->base);
}

// An instruction of which little is known counts as writing much else, even rsp. That suits a
// proof, but would hide evidence.
static register_set registers_named(const struct x86_form *form) {
  return REGISTER_BIT(step_register(form->reg)) |
         REGISTER_BIT(step_register(form->third_register)) |
         (form->is_memory ? 0 : REGISTER_BIT(step_register(form->base)));
}

static bool list_known(const struct subject *subject) {
  if (subject->form.map == MAP_ONE_BYTE)
    return list_one_byte(subject);
  return subject->form.map == MAP_0F ? list_two_byte(subject) : x86_list_vector_move(subject);
}

static void list_steps(struct input *input, const uint8_t *code,
                       const struct instruction *instruction, struct steps *steps) {
  struct subject subject = {.instruction = instruction, .steps = steps};
  const struct x86_form *form = &subject.form;
  x86_form_of(code, instruction, &subject.form);
  subject.is_thread_local =
      uses_thread_pointer(code) && form->is_memory && form->index == X86_NO_REGISTER &&
      (form->base == X86_NO_REGISTER ? form->displacement <= 0 : form->base <= R15);
  if (sets_thread_distance(input, &subject)) {
    add_sum(steps, form->base, STEP_NOTHING, THREAD_POINTER + form->immediate)->is_relative = true;
    return;
  }
  if (list_known(&subject))
    return;
  if (form->is_memory)
    x86_add_access(&subject, is_other_store(form) ? STEP_STORE : STEP_LOAD, STEP_NOTHING,
                   other_access_size(form));
  struct effects effects;
  input_find_effects(input, (struct bytes){code, instruction->size}, instruction, &effects);
  if (form->map != MAP_ONE_BYTE && form->has_modrm && effects.writes & REGISTER_BIT(RSP))
    effects.writes = FLAGS | registers_named(form);
  steps->spoiled |= effects.writes & (FLAGS | GENERAL_REGISTERS) & ~REGISTER_BIT(RSP);
  steps->spoiled |= vectors_named(form);
}

const struct step_hooks x86_step_hooks = {
    .list = list_steps,
    .address_from_got = x86_address_from_got,
    .uses_thread_pointer = uses_thread_pointer,
    .arguments = {RDI, RSI, RDX, RCX, R8, R9},
    .result = RAX,
    .results = REGISTER_BIT(RAX) | REGISTER_BIT(RDX),
    .result_pointer = STEP_NOTHING,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .link_register = STEP_NOTHING,
    .system_call_number = RAX,
    .table_reach = 64,
    .context_registers = 40,
    .context_pc = 168,
    .system_calls = {{1, "write"}, {10, "mprotect"}, {18, "pwrite"}, {329, "pkey_mprotect"}},
};
