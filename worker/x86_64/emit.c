// Copies instructions, and writes the sequences that bfarm inserts. calls.c has the others.
// SAVE is `lea -128(%rsp), %rsp`, which steps over the red zone, and RESTORE undoes it.
//
// RUN_COUNTER, after an endbr64 if it stands before one:
//   flags dead       [lock] incq counter(%rip)
//   a register dead  mov counter(%rip), %r; lea 1(%r), %r; mov %r, counter(%rip)
//   neither          SAVE; push %rax; the same with %rax; pop %rax; RESTORE
//   atomic           SAVE; pushf; lock incq counter(%rip); popf; RESTORE
// RUN_RESTORE, likewise: lea original(%rip), %r, or mov $number, %r, or both
// RUN_DISPATCH stands for the load from a jump table. All that follows the load is copied.
//   unproven table   lea value(%rip), %t; cmp %t, %table; jne original_load
//                    (if %t is in use: SAVE; push %r; lea; cmp; pop %r; RESTORE; jne)
//   unproven bound   cmp $length, %index; jae original_load
//   always           the load, with a displacement that moves it from the table to the clone
//   or if relocated  movslq clone-table(%table,%index,4), %s; lea (%table,%s), %t; [jmp *%t]
#include "worker/x86_64/encode.h"

enum {
  SIB_SCALE_POSITION = 6,
  RED_ZONE = 128,
};

void x86_emit_distance(struct assembler *assembler, uint8_t base, uint64_t target) {
  emit_fixup(assembler, (struct fixup){.kind = FIXUP_RELATIVE_32,
                                       .base = base,
                                       .target = target,
                                       .addend = -(int64_t)sizeof(uint32_t)});
  emit_integer(assembler, 0, sizeof(uint32_t));
}

void x86_emit_relative(struct assembler *assembler, uint8_t opcode, unsigned reg, uint8_t base,
                       uint64_t target) {
  EMIT(assembler, rex_for(reg, 0), opcode, modrm(0, reg, RM_RIP));
  x86_emit_distance(assembler, base, target);
}

void x86_emit_branch(struct assembler *assembler, enum x86_condition condition,
                     struct destination destination) {
  static const uint8_t opcodes[] = {[IF_ABOVE_OR_EQUAL] = OP_JCC_SHORT | IF_ABOVE_OR_EQUAL,
                                    [IF_NOT_EQUAL] = OP_JCC_SHORT | IF_NOT_EQUAL};
  emit_branch(assembler, (struct branch){.condition = &opcodes[condition], .condition_size = 1},
              destination);
}

// Adds to a register without changing the flags.
static void emit_lea(struct assembler *assembler, unsigned number, int32_t amount) {
  bool small = fits_signed(amount, 8);
  EMIT(assembler, rex_for(number, number), OP_LEA,
       modrm(small ? MOD_DISP8 : MOD_DISP32, number, number));
  if ((number & 7) == RM_SIB)
    EMIT(assembler, SIB_NO_INDEX | RM_SIB);
  emit_integer(assembler, (uint64_t)amount, small ? 1 : sizeof amount);
}

void x86_emit_comparison(struct assembler *assembler, unsigned number, uint64_t value) {
  bool small = value <= INT8_MAX;
  EMIT(assembler, rex_for(0, number), small ? OP_GROUP1_IMM8 : OP_GROUP1_IMM32,
       modrm(MOD_REGISTER, GROUP1_CMP, number));
  emit_integer(assembler, value, small ? 1 : sizeof(uint32_t));
}

void x86_push(struct assembler *assembler, uint8_t push) {
  EMIT(assembler, push);
  note_stack_change(assembler, SLOT);
}

void x86_pop(struct assembler *assembler, uint8_t pop) {
  EMIT(assembler, pop);
  note_stack_change(assembler, -SLOT);
}

void x86_save(struct assembler *assembler, uint8_t push) {
  emit_lea(assembler, RSP, -RED_ZONE);
  note_stack_change(assembler, RED_ZONE);
  x86_push(assembler, push);
}

void x86_restore(struct assembler *assembler, uint8_t pop) {
  x86_pop(assembler, pop);
  emit_lea(assembler, RSP, RED_ZONE);
  note_stack_change(assembler, -RED_ZONE);
}

void x86_emit_instruction(struct assembler *assembler, const struct instruction *instruction) {
  if (instruction->kind == KIND_CALL || instruction->use != USE_NONE) {
    uint8_t base = instruction->kind == KIND_CALL ? BASE_CODE : BASE_ORIGINAL;
    emit_fixup(assembler, (struct fixup){.kind = FIXUP_RELATIVE_32,
                                         .base = base,
                                         .target = instruction->target,
                                         .offset = instruction->displacement,
                                         .addend = instruction->displacement - instruction->size});
  }
  emit_bytes(assembler, code_of(assembler->function, instruction), instruction->size);
}

void x86_emit_address(struct assembler *assembler, unsigned number, uint64_t address) {
  x86_emit_relative(assembler, OP_LEA, number, BASE_ORIGINAL, address);
}

void x86_emit_number(struct assembler *assembler, unsigned number, int32_t value) {
  EMIT(assembler, rex_for(0, number), OP_MOV_RM_IMMEDIATE, modrm(MOD_REGISTER, 0, number));
  emit_integer(assembler, (uint64_t)value, sizeof value);
}

void x86_emit_landing_marker(struct assembler *assembler) {
  EMIT(assembler, 0xf3, 0x0f, 0x1e, 0xfa);
}

static void emit_increment(struct assembler *assembler, uint32_t offset, bool atomic) {
  if (atomic)
    EMIT(assembler, OP_LOCK);
  x86_emit_relative(assembler, OP_GROUP5, GROUP5_INC, PIECE_COUNTERS, offset);
}

static void emit_increment_through(struct assembler *assembler, uint32_t offset, unsigned number) {
  x86_emit_relative(assembler, OP_MOV_TO_REG, number, PIECE_COUNTERS, offset);
  emit_lea(assembler, number, 1);
  x86_emit_relative(assembler, OP_MOV_TO_RM, number, PIECE_COUNTERS, offset);
}

void x86_emit_counter(struct assembler *assembler, uint32_t offset, register_set scratch) {
  bool atomic = switch_on(assembler->function->recipe, SWITCH_ATOMIC_COUNTERS);
  if (scratch & REGISTER_BIT(FLAGS_REGISTER)) {
    emit_increment(assembler, offset, atomic);
  } else if (scratch && !atomic) {
    emit_increment_through(assembler, offset, (unsigned)__builtin_ctzll(scratch));
  } else if (may_move_stack(assembler)) {
    x86_save(assembler, atomic ? OP_PUSHF : OP_PUSH | RAX);
    if (atomic)
      emit_increment(assembler, offset, true);
    else
      emit_increment_through(assembler, offset, RAX);
    x86_restore(assembler, atomic ? OP_POPF : OP_POP | RAX);
  }
}

static void guard_table(struct assembler *assembler, const struct dispatch *dispatch,
                        uint64_t expected, struct destination way_out) {
  unsigned table = dispatch->registers[TABLE_REGISTER];
  unsigned index = dispatch->registers[INDEX_REGISTER];
  unsigned scratch = dispatch->registers[LOADED_REGISTER];
  bool borrow = scratch == X86_NO_REGISTER || scratch == table || scratch == index;
  if (borrow) {
    for (scratch = RAX; scratch == table || scratch == index;)
      scratch++;
    x86_save(assembler, (uint8_t)(OP_PUSH | scratch));
  }
  x86_emit_address(assembler, scratch, expected);
  EMIT(assembler, rex_for(scratch, table), OP_CMP_RM_REG, modrm(MOD_REGISTER, scratch, table));
  if (borrow)
    x86_restore(assembler, (uint8_t)(OP_POP | scratch));
  x86_emit_branch(assembler, IF_NOT_EQUAL, way_out);
}

static void emit_distance_to_clone(struct assembler *assembler, const struct dispatch *dispatch,
                                   uint64_t from) {
  emit_fixup(assembler, (struct fixup){.kind = FIXUP_SIGNED_32,
                                       .base = PIECE_TABLES,
                                       .target = dispatch->clone_offset,
                                       .addend = -(int64_t)from});
  emit_integer(assembler, 0, sizeof(uint32_t));
}

// The load has prefixes, a one-byte opcode, ModRM, SIB, and perhaps a displacement.
static void emit_load(struct assembler *assembler, const struct dispatch *dispatch,
                      const struct x86_form *form, uint64_t table_register_value) {
  const struct function *function = assembler->function;
  const uint8_t *code = code_of(function, &function->instructions.items[dispatch->load]);
  size_t before_modrm = form->prefix_count + form->has_rex + 1U;
  unsigned mod = form->base == X86_NO_REGISTER ? 0 : MOD_DISP32;
  emit_bytes(assembler, code, before_modrm);
  EMIT(assembler, (uint8_t)((code[before_modrm] & ~(unsigned)MOD_MASK) | mod),
       code[before_modrm + 1]);
  emit_distance_to_clone(assembler, dispatch, table_register_value);
}

// An operation on `base` plus `index` times two to the `shift`, up to its displacement.
static void emit_indexed(struct assembler *assembler, uint8_t opcode, unsigned reg, unsigned mod,
                         unsigned base, unsigned index, unsigned shift) {
  EMIT(assembler, rex_for(reg, base) | (index >= R8 ? REX_X : 0), opcode, modrm(mod, reg, RM_SIB),
       modrm(shift << SIB_SCALE_POSITION, index, base));
}

static void emit_relocated_load(struct assembler *assembler, const struct dispatch *dispatch,
                                const struct x86_form *form) {
  bool jumps = dispatch->load == dispatch->jump;
  unsigned target = jumps ? form->index : form->reg;
  unsigned distance = target == form->base ? form->index : target;
  emit_indexed(assembler, OP_MOVSXD, distance, MOD_DISP32, form->base, form->index, 2);
  emit_distance_to_clone(assembler, dispatch, dispatch->table);
  emit_indexed(assembler, OP_LEA, target, MOD_DISP8, form->base, distance, 0);
  EMIT(assembler, 0);
  if (!jumps)
    return;
  const struct function *function = assembler->function;
  emit_bytes(assembler, code_of(function, &function->instructions.items[dispatch->jump]),
             form->prefix_count);
  if (target >= R8)
    EMIT(assembler, REX | REX_B);
  EMIT(assembler, OP_GROUP5, modrm(MOD_REGISTER, GROUP5_JMP, target));
}

void x86_emit_dispatch(struct assembler *assembler, const struct dispatch *dispatch,
                       uint32_t instruction) {
  const struct instruction *original = &assembler->function->instructions.items[instruction];
  if (instruction != dispatch->load) {
    x86_emit_instruction(assembler, original);
    return;
  }
  struct x86_form form = x86_form_at(assembler->function, instruction);
  uint64_t table_register_value = dispatch->table - (uint64_t)form.displacement;
  struct destination way_out = {NO_INDEX, BASE_ORIGINAL, original->address};
  set_run_kind(assembler, RUN_DISPATCH);
  if (!dispatch->is_table_proven)
    guard_table(assembler, dispatch, table_register_value, way_out);
  if (needs_bound_guard(dispatch)) {
    x86_emit_comparison(assembler, dispatch->registers[INDEX_REGISTER], dispatch->targets.count);
    x86_emit_branch(assembler, IF_ABOVE_OR_EQUAL, way_out);
  }
  if (dispatch->format == CLONE_FROM_TABLE)
    emit_relocated_load(assembler, dispatch, &form);
  else
    emit_load(assembler, dispatch, &form, table_register_value);
}
