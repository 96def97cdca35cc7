// The meaning of the x86-64 instructions that bfarm writes, and of those that it replaces.
#include "worker/verify/x86_64.h"

static struct x86_form form_of(const struct decoded *decoded) {
  struct x86_form form;
  x86_form_of(decoded->code, &decoded->is, &form);
  return form;
}

// The opcode of a branch's short form. loop, jrcxz and xbegin have only one. In every form, the
// byte before the distance tells them apart.
static uint8_t condition_of(const struct decoded *branch) {
  uint8_t opcode = branch->code[branch->is.displacement - 1];
  return branch->is.flags & IS_ONE_WAY ? opcode : SHORT_BRANCH | (opcode & CONDITION_BITS);
}

static enum branch_relation relate_branches(const struct decoded *original,
                                            const struct decoded *copy) {
  uint8_t old = condition_of(original);
  uint8_t new = condition_of(copy);
  bool tests_flags = (old & ~CONDITION_BITS) == SHORT_BRANCH;
  if (old == new &&
      (tests_flags || form_of(original).odd_addressing == form_of(copy).odd_addressing))
    return BRANCHES_AGREE;
  return tests_flags && (old ^ 1) == new ? BRANCHES_OPPOSE : BRANCHES_DIFFER;
}

static void lift_branch(const struct decoded *decoded, struct meaning *meaning) {
  meaning->kind = MEANS_BRANCH;
  meaning->value = decoded->is.target;
  if (condition_of(decoded) == (SHORT_BRANCH | CONDITION_NOT_BELOW))
    meaning->condition = WHEN_NOT_BELOW;
  else if (condition_of(decoded) == (SHORT_BRANCH | CONDITION_NOT_EQUAL))
    meaning->condition = WHEN_NOT_EQUAL;
}

// Only the first eight registers, which need no prefix.
static void lift_push_or_pop(uint8_t opcode, struct meaning *meaning) {
  meaning->value = SLOT;
  meaning->first = opcode >= PUSH_FLAGS ? MEANING_FLAGS : opcode & LOW_REGISTER_BITS;
  if (opcode == PUSH_FLAGS || (opcode & ~LOW_REGISTER_BITS) == PUSH)
    meaning->kind = MEANS_PUSH;
  else if (opcode == POP_FLAGS || (opcode & ~LOW_REGISTER_BITS) == POP)
    meaning->kind = MEANS_POP;
}

static void make_sum(uint8_t result, uint8_t first, uint8_t second, struct meaning *meaning) {
  *meaning =
      (struct meaning){MEANS_SUM, .result = result, .first = first, .second = second, .size = SLOT};
}

static void lift_with_registers(const struct x86_form *form, struct meaning *meaning) {
  meaning->first = form->base;
  meaning->size = form->operand_size;
  if (form->opcode == ADD_TO_OPERAND || form->opcode == ADD_TO_REGISTER) {
    make_sum(form->opcode == ADD_TO_OPERAND ? form->base : form->reg, form->base, form->reg,
             meaning);
  } else if (form->opcode == LOAD_IMMEDIATE && !(form->reg & LOW_REGISTER_BITS)) {
    *meaning =
        (struct meaning){MEANS_NUMBER, .value = (uint64_t)form->immediate, .result = form->base,
                         .first = MEANING_NO_REGISTER, .second = MEANING_NO_REGISTER};
  } else if (form->opcode == COMPARE) {
    meaning->kind = MEANS_COMPARE;
    meaning->second = form->reg;
  } else if ((form->opcode == WITH_IMMEDIATE || form->opcode == WITH_SHORT_IMMEDIATE) &&
             (form->reg & LOW_REGISTER_BITS) == EXTENSION_COMPARE) {
    meaning->kind = MEANS_COMPARE;
    meaning->value = (uint64_t)form->immediate;
  }
}

static void lift_indexed(const struct x86_form *form, bool jumps, struct meaning *meaning) {
  meaning->second = form->index;
  meaning->is_signed = form->opcode == LOAD_SIGNED;
  meaning->size = meaning->is_signed ? sizeof(int32_t) : SLOT;
  meaning->result_size = SLOT;
  meaning->index_size = SLOT;
  meaning->result = jumps ? MEANING_NO_REGISTER : form->reg;
  if (form->opcode == LOAD_ADDRESS && form->scale == 1 && !form->displacement)
    make_sum(form->reg, meaning->first, form->index, meaning);
  else if ((jumps || form->opcode == LOAD || meaning->is_signed) && form->scale == meaning->size)
    meaning->kind = MEANS_TABLE_LOAD;
}

static void lift_with_memory(const struct x86_form *form, struct meaning *meaning) {
  if (form->opcode == LOAD_ADDRESS || form->opcode == LOAD) {
    meaning->kind = form->opcode == LOAD ? MEANS_LOAD : MEANS_ADDRESS;
    meaning->result = form->reg;
  } else if (form->opcode == STORE) {
    meaning->kind = MEANS_STORE;
    meaning->second = form->reg;
  } else if (form->opcode == UNARY && (form->reg & LOW_REGISTER_BITS) == EXTENSION_INCREMENT) {
    meaning->kind = MEANS_INCREMENT;
  }
}

static void lift_with_operand(const struct decoded *decoded, const struct x86_form *form,
                              struct meaning *meaning) {
  uint8_t extension = form->reg & LOW_REGISTER_BITS;
  bool jumps = form->opcode == UNARY && extension == EXTENSION_JUMP;
  bool calls = form->opcode == UNARY && extension == EXTENSION_CALL;
  if (form->odd_addressing || (form->operand_size != SLOT && !jumps && !calls))
    return;
  meaning->first = form->base < X86_RIP ? form->base : MEANING_NO_REGISTER;
  if (form->is_memory)
    meaning->value = form->base == X86_RIP ? decoded->is.target : (uint64_t)form->displacement;
  if (form->is_memory && form->index != X86_NO_REGISTER) {
    lift_indexed(form, jumps, meaning);
  } else if (jumps || calls) {
    meaning->kind = jumps ? MEANS_JUMP : MEANS_CALL;
    meaning->is_indirect = form->is_memory;
  } else if (form->is_memory) {
    lift_with_memory(form, meaning);
  } else {
    lift_with_registers(form, meaning);
  }
}

static void lift(const struct decoded *decoded, struct meaning *meaning) {
  if (decoded->is.kind == KIND_BRANCH) {
    lift_branch(decoded, meaning);
    return;
  }
  struct x86_form form = form_of(decoded);
  if (decoded->is.flags & IS_LANDING_MARKER)
    meaning->kind = MEANS_NOTHING;
  else if (decoded->is.size == 1)
    lift_push_or_pop(form.opcode, meaning);
  else if (form.map == MAP_ONE_BYTE && form.has_modrm)
    lift_with_operand(decoded, &form, meaning);
}

static bool same_but_distance(const struct decoded *original, const uint8_t *copy) {
  size_t start = original->is.displacement;
  size_t end = min_u64(start + sizeof(int32_t), original->is.size);
  return !memcmp(original->code, copy, start) &&
         !memcmp(original->code + end, copy + end, original->is.size - end);
}

static bool is_string_operation(const struct x86_form *form) {
  return form->map == MAP_ONE_BYTE && form->opcode >= FIRST_STRING_OPERATION &&
         form->opcode <= LAST_STRING_OPERATION && (form->opcode & ~1) != TEST_ACCUMULATOR;
}

// A system call reads the flags only to hand them back as they were. A string operation reads only
// the direction, which inserted code never changes.
static void effects_that_matter(struct disassembler *disassembler, const uint8_t *code,
                                const struct instruction *instruction, struct effects *effects) {
  static const uint8_t system_call[] = {0x0f, 0x05};
  x86_effects(disassembler, code, instruction, effects);
  if (instruction->size == sizeof system_call && !memcmp(code, system_call, sizeof system_call)) {
    effects->reads &= ~REGISTER_BIT(FLAGS_REGISTER);
    effects->writes &= ~REGISTER_BIT(FLAGS_REGISTER);
  } else if (instruction->kind == KIND_PLAIN) {
    struct x86_form form;
    x86_form_of(code, instruction, &form);
    effects->reads &= is_string_operation(&form) ? ~REGISTER_BIT(FLAGS_REGISTER) : ALL_REGISTERS;
  }
}

const struct verify_target x86_64_verify_target = {
    .machine = EM_X86_64,
    .disassembler = {.architecture = CS_ARCH_X86, .mode = CS_MODE_64},
    .stack_register = RSP,
    .red_zone = RED_ZONE,
    .decode = x86_decode,
    .effects = effects_that_matter,
    .quick_effects = x86_quick_effects,
    .lift = lift,
    .same_but_distance = same_but_distance,
    .relate_branches = relate_branches,
    .check_question = x86_64_check_question,
    .calls = &x86_64_call_matchers,
};
