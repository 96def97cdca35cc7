// Recognizes jumps through tables. Other instructions may stand between those shown.
//
//   position-independent            at a fixed address
//     movslq (%table,%index,4), %t    jmp *table(,%index,8)
//     add    %base, %t              or
//     jmp    *%t                      mov table(,%index,8), %t
//                                     jmp *%t
//
// The base is the table itself, or a label in a computed goto by differences. The forms on the
// right may have the table in a register, and so also read relocated tables of labels and handlers.
#include "worker/ir/dataflow.h"
#include "worker/x86_64/x86_64.h"

enum {
  LONGEST_COPY_CHAIN = 3,
  RELATIVE_ENTRY = 4,
  ABSOLUTE_ENTRY = 8,
  DWARF_RBP = 6,
};

struct constant {
  uint64_t value; // Zero if none is known.
  bool is_proven; // No other value can be in the register.
};

// The register that a 64-bit move between registers reads, or X86_NO_REGISTER.
static unsigned copied_register(const struct x86_form *form) {
  if (form->is_memory || form->operand_size != sizeof(uint64_t))
    return X86_NO_REGISTER;
  if (x86_is(form, OP_MOV_TO_RM))
    return form->reg;
  return x86_is(form, OP_MOV_TO_REG) ? form->base : X86_NO_REGISTER;
}

static uint64_t address_formed_by(const struct function *function, uint32_t index) {
  const struct instruction *instruction = &function->instructions.items[index];
  if (instruction->use == USE_ADDRESS)
    return instruction->target;
  struct x86_form form = x86_form_at(function, index);
  bool immediate = form.map == MAP_ONE_BYTE &&
                   ((form.opcode & ~7) == OP_MOV_IMMEDIATE || form.opcode == OP_MOV_RM_IMMEDIATE);
  if (immediate && instruction->kind == KIND_PLAIN && instruction->immediate &&
      form.immediate > 0 && !function->input->image.position_independent)
    return (uint64_t)form.immediate;
  return 0;
}

static bool looks_like_table(const struct function *function, uint64_t address) {
  struct cursor table = cursor_over(image_bytes_at(&function->input->image, address), "table");
  uint32_t first = cursor_u32(&table);
  return input_code_at(function->input, address + (uint64_t)(int32_t)first) ||
         input_code_at(function->input, first);
}

// A call that does not return seems to fall into the next block, bringing unrelated values along.
// So where definitions disagree, the one that looks right is taken, and then guarded.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static struct constant constant_in(struct function *function, uint32_t at, unsigned number,
                                   unsigned depth) {
  index_vector definitions = {0};
  struct constant result = {.is_proven = find_definitions(function, at, number, &definitions)};
  vector_each (definition, &definitions) {
    struct constant found = {address_formed_by(function, *definition), true};
    struct x86_form form = x86_form_at(function, *definition);
    if (depth && definitions.count <= LONGEST_COPY_CHAIN &&
        copied_register(&form) != X86_NO_REGISTER)
      found = constant_in(function, *definition, copied_register(&form), depth - 1);
    result.is_proven &=
        found.value && found.is_proven && (!result.value || result.value == found.value);
    if (found.value && (!result.value || !looks_like_table(function, result.value)))
      result.value = found.value;
  }
  return result;
}

// The last instruction of the same block to write a register that is not read in between.
static uint32_t private_definition(struct function *function, uint32_t at, unsigned number) {
  uint32_t first = function->blocks.items[function->as_built.block_of[at]].first;
  for (uint32_t i = at; i-- > first;) {
    if (written_between(function, i, i + 1) & REGISTER_BIT(number))
      return is_call(&function->instructions.items[i]) ? NO_INDEX : i;
    if (read_between(function, i, i + 1) & REGISTER_BIT(number))
      break;
  }
  return NO_INDEX;
}

static bool match_load(struct function *function, uint32_t load, uint8_t entry_size,
                       struct dispatch *dispatch) {
  struct x86_form form = x86_form_at(function, load);
  if (!form.is_memory || form.odd_addressing || form.index == X86_NO_REGISTER ||
      form.scale != entry_size || form.base == form.index)
    return false;
  struct constant table = {.is_proven = true};
  if (form.base != X86_NO_REGISTER) {
    table = constant_in(function, load, form.base, LONGEST_COPY_CHAIN);
    if (!table.value)
      return false;
  } else if (function->input->image.position_independent) {
    return false;
  }
  dispatch->load = load;
  dispatch->entry_size = entry_size;
  dispatch->table = table.value + (uint64_t)form.displacement;
  dispatch->is_table_proven = table.is_proven;
  dispatch->registers[TABLE_REGISTER] = form.base;
  dispatch->registers[INDEX_REGISTER] = form.index;
  dispatch->registers[LOADED_REGISTER] = load == dispatch->jump ? X86_NO_REGISTER : form.reg;
  x86_find_bound(function, dispatch);
  return true;
}

// A clone of a relocated table would need relocations too, so it holds distances instead. They are
// loaded into the index register unless the original loads into one that does not hold the table.
static bool match_relocated(struct function *function, struct dispatch *dispatch) {
  uint8_t index = dispatch->registers[INDEX_REGISTER];
  dispatch->format = CLONE_FROM_TABLE;
  bool loads_elsewhere = dispatch->load != dispatch->jump &&
                         dispatch->target_register != dispatch->registers[TABLE_REGISTER];
  return !x86_form_at(function, dispatch->load).displacement &&
         (loads_elsewhere || spoil_from(function, dispatch->load + 1, index, dispatch));
}

static bool match_absolute(struct function *function, uint32_t load, struct dispatch *dispatch) {
  dispatch->format = CLONE_ABSOLUTE;
  return match_load(function, load, ABSOLUTE_ENTRY, dispatch) &&
         (!function->input->image.position_independent || match_relocated(function, dispatch));
}

static bool match_base(struct function *function, uint32_t sum, unsigned base,
                       struct dispatch *dispatch) {
  if (base == dispatch->registers[TABLE_REGISTER] &&
      !(written_between(function, dispatch->load, sum) & REGISTER_BIT(base))) {
    dispatch->base = dispatch->table - (uint64_t)x86_form_at(function, dispatch->load).displacement;
    return true;
  }
  struct constant constant = constant_in(function, sum, base, LONGEST_COPY_CHAIN);
  dispatch->base = constant.value;
  return constant.value && constant.is_proven;
}

static bool match_relative(struct function *function, uint32_t sum, unsigned offset, unsigned base,
                           struct dispatch *dispatch) {
  uint32_t load = offset == base ? NO_INDEX : private_definition(function, sum, offset);
  if (load == NO_INDEX)
    return false;
  struct x86_form form = x86_form_at(function, load);
  if (!x86_is(&form, OP_MOVSXD) || form.operand_size != sizeof(uint64_t) ||
      !match_load(function, load, RELATIVE_ENTRY, dispatch))
    return false;
  dispatch->format = CLONE_FROM_BASE;
  dispatch->is_signed = true;
  if (offset != dispatch->target_register) {
    if (!spoil_from(function, sum + 1, offset, dispatch))
      return false;
    dispatch->spoiled_bits = UINT64_MAX;
  }
  return match_base(function, sum, base, dispatch);
}

// The two registers that an add or a lea sums.
static bool find_summands(const struct x86_form *form, unsigned summands[2]) {
  bool add = (x86_is(form, OP_ADD_TO_RM) || x86_is(form, OP_ADD_TO_REG)) && !form->is_memory;
  bool lea = x86_is(form, OP_LEA) && !form->odd_addressing && form->base < X86_RIP &&
             form->index != X86_NO_REGISTER && form->scale == 1 && !form->displacement;
  summands[0] = form->base;
  summands[1] = add ? form->reg : form->index;
  return add || lea;
}

bool x86_match_dispatch(struct function *function, uint32_t jump, struct dispatch *dispatch) {
  struct x86_form form = x86_form_at(function, jump);
  if (form.is_memory)
    return match_absolute(function, jump, dispatch);
  dispatch->target_register = form.base;
  uint32_t definition = private_definition(function, jump, form.base);
  if (definition == NO_INDEX)
    return false;
  form = x86_form_at(function, definition);
  if (form.operand_size != sizeof(uint64_t))
    return false;
  if (x86_is(&form, OP_MOV_TO_REG))
    return match_absolute(function, definition, dispatch);
  unsigned summands[2];
  return find_summands(&form, summands) &&
         (match_relative(function, definition, summands[0], summands[1], dispatch) ||
          match_relative(function, definition, summands[1], summands[0], dispatch));
}

bool x86_accept_dispatch(struct function *function, struct dispatch *dispatch) {
  // The guard of the table's address may have to borrow a register.
  uint64_t load = function->instructions.items[dispatch->load].address;
  return dispatch->is_table_proven ||
         (may_move_stack_at(function, load) && !may_lend_stack_pointer(function));
}

// Such a slot may hold the result of the function's own arithmetic.
static bool is_stack_slot(const struct function *function, uint32_t at,
                          const struct x86_form *form) {
  bool has_frame_pointer =
      !function->fde ||
      unwind_state_at(&function->unwind, function->instructions.items[at].address)->cfa_register ==
          DWARF_RBP;
  return form->index == X86_NO_REGISTER &&
         (form->base == RSP || (form->base == RBP && has_frame_pointer));
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static bool holds_pointer(struct function *function, uint32_t at, unsigned number, unsigned depth) {
  index_vector definitions = {0};
  find_definitions(function, at, number, &definitions);
  vector_each (definition, &definitions) {
    const struct instruction *instruction = &function->instructions.items[*definition];
    struct x86_form form = x86_form_at(function, *definition);
    unsigned copied = copied_register(&form);
    bool loads = (x86_is(&form, OP_MOV_TO_REG) && form.is_memory &&
                  !is_stack_slot(function, *definition, &form)) ||
                 (form.map == MAP_ONE_BYTE && (form.opcode & ~7) == OP_POP);
    if (loads || is_call(instruction) || instruction->use == USE_ADDRESS)
      continue;
    if (copied == X86_NO_REGISTER || !depth ||
        !holds_pointer(function, *definition, copied, depth - 1))
      return false;
  }
  return true;
}

bool x86_jumps_to_pointer(struct function *function, uint32_t jump) {
  struct x86_form form = x86_form_at(function, jump);
  return form.is_memory ? !is_stack_slot(function, jump, &form)
                        : holds_pointer(function, jump, form.base, LONGEST_COPY_CHAIN);
}
