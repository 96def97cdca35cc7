#include "worker/debug/line_program.h"

#include <assert.h>
#include <dwarf.h>

enum {
  LARGEST_OPCODE = 255,
};

static struct line_row initial_row(const struct line_program *program) {
  return (struct line_row){.file = 1,
                           .line = 1,
                           .names_file = program->first_files_agree,
                           .is_statement = program->starts_with_statement};
}

struct line_reader {
  struct line_program *program;
  struct cursor *cursor;
  struct arena *arena;
  struct line_row row;
};

static void add_row(struct line_reader *reader) {
  struct line_row *row = &reader->row;
  vector_push(reader->arena, &reader->program->rows, *row);
  row->discriminator = 0;
  row->ends_prologue = row->begins_epilogue = false;
  if (row->ends_sequence)
    *row = initial_row(reader->program);
}

static void read_extended(struct line_reader *reader) {
  struct cursor operands = cursor_take(reader->cursor, cursor_uleb(reader->cursor));
  switch (cursor_left(&operands) ? cursor_u8(&operands) : 0) {
  case DW_LNE_end_sequence:
    reader->row.ends_sequence = true;
    add_row(reader);
    break;
  case DW_LNE_set_address:
    reader->row.address = cursor_u64(&operands);
    break;
  case DW_LNE_set_discriminator:
    reader->row.discriminator = (uint32_t)cursor_uleb(&operands);
    break;
  case DW_LNE_define_file: // No compiler uses it, and rows alone would lose the file.
    operands.failed = true;
    break;
  default:
    break;
  }
  reader->cursor->failed |= operands.failed;
}

static uint64_t advance_of(const struct line_program *program, unsigned opcode) {
  assert(program->line_range);
  return (uint64_t)(opcode - program->opcode_base) / program->line_range *
         program->instruction_size;
}

static void read_standard(struct line_reader *reader, uint8_t opcode) {
  const struct line_program *program = reader->program;
  struct cursor *cursor = reader->cursor;
  struct line_row *row = &reader->row;
  switch (opcode) {
  case DW_LNS_copy:
    add_row(reader);
    break;
  case DW_LNS_advance_pc:
    row->address += cursor_uleb(cursor) * program->instruction_size;
    break;
  case DW_LNS_advance_line:
    row->line += (uint32_t)cursor_sleb(cursor);
    break;
  case DW_LNS_set_file:
    row->file = (uint32_t)cursor_uleb(cursor);
    row->names_file = true;
    break;
  case DW_LNS_set_column:
    row->column = (uint32_t)cursor_uleb(cursor);
    break;
  case DW_LNS_negate_stmt:
    row->is_statement = !row->is_statement;
    break;
  case DW_LNS_const_add_pc:
    row->address += advance_of(program, LARGEST_OPCODE);
    break;
  case DW_LNS_fixed_advance_pc:
    row->address += cursor_u16(cursor);
    break;
  case DW_LNS_set_prologue_end:
    row->ends_prologue = true;
    break;
  case DW_LNS_set_epilogue_begin:
    row->begins_epilogue = true;
    break;
  case DW_LNS_set_isa:
    row->instruction_set = (uint32_t)cursor_uleb(cursor);
    break;
  default:
    for (uint8_t i = 0; i < program->operand_counts.data[opcode - 1]; i++)
      cursor_uleb(cursor);
  }
}

bool line_program_read(const struct dwarf_sections *sections, uint64_t offset, struct arena *arena,
                       struct line_program *program, struct error *error) {
  *program = (struct line_program){0};
  struct cursor cursor = dwarf_cursor(sections, DWARF_LINE, offset);
  struct cursor table = take_table(&cursor, &program->offset_size);
  if (!line_header_read(sections, &table, arena, program, error))
    return false;
  struct line_reader reader = {program, &table, arena, initial_row(program)};
  while (cursor_left(&table)) {
    uint8_t opcode = cursor_u8(&table);
    if (opcode >= program->opcode_base) {
      reader.row.address += advance_of(program, opcode);
      reader.row.line +=
          (uint32_t)(program->line_base + (opcode - program->opcode_base) % program->line_range);
      add_row(&reader);
    } else if (opcode) {
      read_standard(&reader, opcode);
    } else {
      read_extended(&reader);
    }
  }
  table.failed |= program->rows.count && !vector_last(&program->rows)->ends_sequence;
  return cursor_check(&table, error);
}

static void write_operation(struct buffer *out, uint8_t opcode, uint64_t operand) {
  buffer_integer(out, opcode, 1);
  buffer_uleb(out, operand);
}

// The operand, if any, is left to the caller.
static void write_extended(struct buffer *out, uint8_t opcode, size_t operand_size) {
  write_operation(out, 0, 1 + operand_size);
  buffer_integer(out, opcode, 1);
}

static void write_discriminator(struct buffer *out, uint32_t discriminator) {
  write_extended(out, DW_LNE_set_discriminator, 0);
  size_t start = out->size;
  buffer_uleb(out, discriminator);
  out->data[start - 2] = (uint8_t)(1 + out->size - start);
}

static void write_registers(const struct line_row *from, const struct line_row *to,
                            struct buffer *out) {
  if (to->detour)
    write_operation(out, DW_LNS_set_file, to->detour);
  if (to->file != from->file || (to->names_file && !from->names_file) || to->detour)
    write_operation(out, DW_LNS_set_file, to->file);
  if (to->column != from->column)
    write_operation(out, DW_LNS_set_column, to->column);
  if (to->instruction_set != from->instruction_set)
    write_operation(out, DW_LNS_set_isa, to->instruction_set);
  if (to->discriminator)
    write_discriminator(out, to->discriminator);
  if (to->is_statement != from->is_statement)
    buffer_integer(out, DW_LNS_negate_stmt, 1);
  if (to->ends_prologue)
    buffer_integer(out, DW_LNS_set_prologue_end, 1);
  if (to->begins_epilogue)
    buffer_integer(out, DW_LNS_set_epilogue_begin, 1);
}

// Zero if no single opcode advances both by so much.
static uint8_t special_opcode(const struct line_program *program, uint64_t steps, int64_t lines) {
  uint64_t slot = (uint64_t)(lines - program->line_base);
  if (slot >= program->line_range || steps > LARGEST_OPCODE)
    return 0;
  uint64_t opcode = program->opcode_base + steps * program->line_range + slot;
  return opcode <= LARGEST_OPCODE ? (uint8_t)opcode : 0;
}

static void write_advance(const struct line_program *program, uint64_t steps, int64_t lines,
                          bool ends_sequence, struct buffer *out) {
  if (lines && (ends_sequence || !special_opcode(program, 0, lines))) {
    buffer_integer(out, DW_LNS_advance_line, 1);
    buffer_sleb(out, lines);
    lines = 0;
  }
  if (steps && (ends_sequence || !special_opcode(program, steps, lines))) {
    write_operation(out, DW_LNS_advance_pc, steps);
    steps = 0;
  }
  uint8_t opcode = special_opcode(program, steps, lines);
  if (ends_sequence)
    write_extended(out, DW_LNE_end_sequence, 0);
  else
    buffer_integer(out, opcode ? opcode : DW_LNS_copy, 1);
}

static void write_row(const struct line_program *program, struct line_row *state,
                      const struct line_row *row, struct buffer *out) {
  bool starts = state->ends_sequence;
  if (starts)
    *state = initial_row(program);
  uint64_t distance = row->address - state->address;
  if (starts || row->address < state->address || distance % program->instruction_size) {
    write_extended(out, DW_LNE_set_address, sizeof row->address);
    buffer_integer(out, row->address, sizeof row->address);
    distance = 0;
  }
  write_registers(state, row, out);
  write_advance(program, distance / program->instruction_size, (int64_t)row->line - state->line,
                row->ends_sequence, out);
  *state = *row;
}

void line_program_write(const struct line_program *program, struct buffer *out) {
  size_t start = begin_table(out, program->offset_size);
  buffer_append(out, program->header.data, program->header.size);
  struct line_row state = {.ends_sequence = true};
  vector_each (row, &program->rows) {
    write_row(program, &state, row, out);
  }
  end_table(out, start, program->offset_size);
}
