// Carrying a DWARF expression over to an annex. Some operands count from the start of their unit.
// And an inlined callee has no frame, nor an entry at which gdb could find values: what refers to
// those would show the caller's. Whatever cannot be carried over is optimized out.
#include "common/elf/machine.h"
#include "worker/debug/annex.h"

enum {
  TYPE_ENTRY_SIZE = 3, // The code, the encoding and the size.
};

static const struct base_type {
  uint8_t encoding;
  uint8_t size;
} base_types[] = {{DW_ATE_signed, 1},    {DW_ATE_signed, 2},   {DW_ATE_signed, 4},
                  {DW_ATE_signed, 8},    {DW_ATE_signed, 16},  {DW_ATE_unsigned, 1},
                  {DW_ATE_unsigned, 2},  {DW_ATE_unsigned, 4}, {DW_ATE_unsigned, 8},
                  {DW_ATE_unsigned, 16}, {DW_ATE_float, 4},    {DW_ATE_float, 8}};

void annex_add_types(struct annex *annex) {
  annex->types = annex->unit.added[DWARF_INFO].size;
  for (size_t i = 0; i < COUNT_OF(base_types); i++) {
    struct draft draft = draft_begin(annex, DW_TAG_base_type, false);
    buffer_integer(draft_attribute(&draft, DW_AT_encoding, DW_FORM_data1), base_types[i].encoding,
                   1);
    buffer_integer(draft_attribute(&draft, DW_AT_byte_size, DW_FORM_data1), base_types[i].size, 1);
    draft_finish(&draft);
  }
}

// A letter for each operand: a digit for so many bytes, `u` and `s` for LEB128 numbers, `o` for an
// offset, `b` and `c` for bytes after a long and a short count, `e` for an expression, `t` for a
// base type and `x` for an index of an address. NULL for an operation that cannot be carried over.
static const char *operands_of(uint8_t operation) {
  switch (operation) {
  case DW_OP_const1u:
  case DW_OP_const1s:
  case DW_OP_pick:
  case DW_OP_deref_size:
    return "1";
  case DW_OP_const2u:
  case DW_OP_const2s:
  case DW_OP_skip:
  case DW_OP_bra:
    return "2";
  case DW_OP_const4u:
  case DW_OP_const4s:
    return "4";
  case DW_OP_addr:
  case DW_OP_const8u:
  case DW_OP_const8s:
    return "8";
  case DW_OP_constu:
  case DW_OP_plus_uconst:
  case DW_OP_regx:
  case DW_OP_piece:
    return "u";
  case DW_OP_consts:
  case DW_OP_fbreg:
    return "s";
  case DW_OP_bregx:
    return "us";
  case DW_OP_bit_piece:
    return "uu";
  case DW_OP_implicit_value:
    return "b";
  case DW_OP_implicit_pointer:
  case DW_OP_GNU_implicit_pointer:
    return "os";
  case DW_OP_GNU_variable_value:
    return "o";
  case DW_OP_entry_value:
  case DW_OP_GNU_entry_value:
    return "e";
  case DW_OP_addrx:
    return "x";
  case DW_OP_const_type:
  case DW_OP_GNU_const_type:
    return "tc";
  case DW_OP_regval_type:
  case DW_OP_GNU_regval_type:
    return "ut";
  case DW_OP_deref_type:
  case DW_OP_GNU_deref_type:
    return "1t";
  case DW_OP_convert:
  case DW_OP_GNU_convert:
  case DW_OP_reinterpret:
  case DW_OP_GNU_reinterpret:
    return "t";
  case DW_OP_deref:
  case DW_OP_nop:
  case DW_OP_stack_value:
  case DW_OP_call_frame_cfa:
  case DW_OP_form_tls_address:
  case DW_OP_GNU_push_tls_address:
  case DW_OP_GNU_uninit:
    return "";
  default:
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31)
      return "s";
    return operation >= DW_OP_dup && operation <= DW_OP_reg31 ? "" : NULL;
  }
}

// An entry that another refers to has its locations only for the callee's own copy.
static bool needs_frame(const struct unit *unit, uint8_t operation, const char *operands) {
  uint8_t stack = machine_for(unit->translation->image->header.e_machine)->stack_pointer;
  return operation == DW_OP_fbreg || operation == DW_OP_call_frame_cfa ||
         operation == DW_OP_reg0 + stack || operation == DW_OP_breg0 + stack || *operands == 'e' ||
         *operands == 'o';
}

struct carrier {
  struct annex *annex;
  const struct annex_source *source;
  struct cursor old;
  struct buffer new;
  bool is_nested;
};

static bool carry(struct carrier *carrier);

static void carry_type(struct carrier *carrier) {
  const struct unit *unit = &carrier->source->unit;
  size_t start = carrier->old.offset;
  uint64_t old = cursor_uleb(&carrier->old), new = 0; // Zero is the generic type.
  Dwarf_Die type;
  bool is_found = old && dwarf_offdie(unit->sections->readers[0], unit->offset + old, &type);
  Dwarf_Attribute attribute;
  Dwarf_Word encoding, size;
  is_found = is_found &&
             !dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding) &&
             !dwarf_formudata(dwarf_attr(&type, DW_AT_byte_size, &attribute), &size);
  for (size_t i = 0; is_found && i < COUNT_OF(base_types); i++)
    if (base_types[i].encoding == encoding && base_types[i].size == size)
      new = carrier->annex->types + i *TYPE_ENTRY_SIZE;
  carrier->old.failed |= old && !new;
  if (new < ULEB_MORE)
    append_padded_uleb(&carrier->new, new, carrier->old.offset - start);
  else
    buffer_uleb(&carrier->new, new);
}

static void carry_nested(struct carrier *carrier) {
  struct carrier nested = {carrier->annex,
                           carrier->source,
                           cursor_over(cursor_counted(&carrier->old), "an expression"),
                           {.arena = carrier->new.arena},
                           true};
  carrier->old.failed |= carrier->is_nested || !carry(&nested);
  buffer_counted(&carrier->new, buffer_bytes(&nested.new));
}

static void carry_operand(struct carrier *carrier, char kind) {
  const struct unit *unit = &carrier->source->unit;
  struct cursor *old = &carrier->old;
  size_t start = old->offset;
  switch (kind) {
  case 't':
    carry_type(carrier);
    return;
  case 'e':
    carry_nested(carrier);
    return;
  case 'x':
    buffer_integer(&carrier->new, read_indexed_address(unit, old), ADDRESS_SIZE);
    return;
  case 'u':
  case 's':
    cursor_long_leb(old, kind == 's');
    break;
  case 'b':
  case 'c':
    cursor_bytes(old, kind == 'b' ? cursor_uleb(old) : cursor_u8(old));
    break;
  default:
    cursor_bytes(old, kind == 'o' ? unit->offset_size : (uint64_t)(kind - '0'));
  }
  if (!old->failed)
    buffer_append(&carrier->new, old->data + start, old->offset - start);
}

static bool carry(struct carrier *carrier) {
  bool branches = false, shifts = false;
  while (cursor_left(&carrier->old)) {
    uint8_t operation = cursor_u8(&carrier->old);
    const char *operands = operands_of(operation);
    if (!operands ||
        (carrier->source->is_callee && needs_frame(&carrier->source->unit, operation, operands)))
      return false;
    buffer_integer(&carrier->new, operation == DW_OP_addrx ? DW_OP_addr : operation, 1);
    for (; *operands; operands++)
      carry_operand(carrier, *operands);
    branches |= operation == DW_OP_skip || operation == DW_OP_bra;
    shifts |= carrier->new.size != carrier->old.offset;
  }
  return !carrier->old.failed && !(branches && shifts);
}

struct bytes annex_expression(struct annex *annex, const struct annex_source *source,
                              struct bytes old) {
  struct carrier carrier = {annex, source, cursor_over(old, "an expression"),
                            .new.arena = annex->unit.arena};
  return carry(&carrier) ? buffer_bytes(&carrier.new) : (struct bytes){0};
}
