// The header of a line number program, with its tables of folders and files.
#include <dwarf.h>

#include "worker/debug/line_program.h"

enum {
  MD5_SIZE = 16,
};

struct table_reader {
  const struct dwarf_sections *sections;
  struct cursor cursor;
  uint8_t offset_size;
  struct arena *arena;
};

// A text becomes the name, and a number the folder.
static struct line_file read_value(struct table_reader *reader, uint64_t form) {
  struct cursor *cursor = &reader->cursor;
  struct line_file value = {0};
  if (form == DW_FORM_string) {
    value.name = cursor_text(cursor);
  } else if (form == DW_FORM_line_strp) {
    struct cursor text =
        dwarf_cursor(reader->sections, DWARF_LINE_STR, cursor_integer(cursor, reader->offset_size));
    value.name = cursor_text(&text);
    cursor->failed |= text.failed;
  } else if (form == DW_FORM_strp) {
    value.name = dwarf_getstring(reader->sections->readers[0],
                                 cursor_integer(cursor, reader->offset_size), NULL);
  } else if (form == DW_FORM_udata) {
    value.folder = cursor_uleb(cursor);
  } else if (form == DW_FORM_data1 || form == DW_FORM_data2) {
    value.folder = cursor_integer(cursor, form == DW_FORM_data1 ? 1 : 2);
  } else {
    cursor_bytes(cursor, MD5_SIZE);
    cursor->failed |= form != DW_FORM_data16;
  }
  return value;
}

static void read_table(struct table_reader *reader, line_file_vector *table) {
  struct cursor *cursor = &reader->cursor;
  uint8_t field_count = cursor_u8(cursor);
  uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
  for (uint8_t i = 0; i < field_count; i++) {
    contents[i] = cursor_uleb(cursor);
    forms[i] = cursor_uleb(cursor);
  }
  for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--) {
    struct line_file file = {0};
    for (uint8_t i = 0; i < field_count; i++) {
      struct line_file value = read_value(reader, forms[i]);
      file.name = contents[i] == DW_LNCT_path ? value.name : file.name;
      file.folder = contents[i] == DW_LNCT_directory_index ? value.folder : file.folder;
    }
    cursor->failed |= !file.name;
    vector_push(reader->arena, table, file);
  }
}

// Before DWARF 5, a file's name is followed by its folder, its time and its size.
static void read_old_table(struct table_reader *reader, bool has_files, line_file_vector *table) {
  struct cursor *cursor = &reader->cursor;
  vector_push(reader->arena, table, {"", 0});
  for (const char *name = cursor_text(cursor); !cursor->failed && *name;
       name = cursor_text(cursor)) {
    vector_push(reader->arena, table, {name, has_files ? cursor_uleb(cursor) : 0});
    for (int field = 0; has_files && field < 2; field++)
      cursor_uleb(cursor);
  }
}

// The rows can be copied without knowing the files, so a strange table is no error.
static void read_files(struct table_reader *reader, struct line_program *program) {
  line_file_vector *files = &program->files;
  if (program->version >= 5) {
    read_table(reader, &program->folders);
    read_table(reader, files);
  } else {
    read_old_table(reader, false, &program->folders);
    read_old_table(reader, true, files);
  }
  if (reader->cursor.failed)
    program->folders.count = files->count = 0;
  program->last_file = files->count ? (uint32_t)files->count - 1 : 0;
  program->first_files_agree =
      program->version < 5 ||
      (files->count > 1 && files->items[0].folder == files->items[1].folder &&
       !strcmp(files->items[0].name, files->items[1].name));
}

bool line_header_read(const struct dwarf_sections *sections, struct cursor *table,
                      struct arena *arena, struct line_program *program, struct error *error) {
  size_t start = table->offset;
  uint16_t version = program->version = cursor_u16(table);
  if (version >= 5)
    cursor_u16(table); // The sizes of addresses and segment selectors.
  struct cursor header = cursor_take(table, cursor_integer(table, program->offset_size));
  program->instruction_size = cursor_u8(&header);
  uint8_t operations = version >= 4 ? cursor_u8(&header) : 1;
  program->starts_with_statement = cursor_u8(&header);
  program->line_base = (int8_t)cursor_u8(&header);
  program->line_range = cursor_u8(&header);
  program->opcode_base = cursor_u8(&header);
  header.failed |= version < 2 || version > 5 || operations > 1 || !program->instruction_size ||
                   !program->line_range || program->opcode_base <= DW_LNS_fixed_advance_pc;
  program->operand_counts = cursor_bytes(&header, program->opcode_base - 1U);
  if (!cursor_check(&header, error))
    return false;
  read_files(&(struct table_reader){sections, header, program->offset_size, arena}, program);
  program->header = (struct bytes){table->data + start, table->offset - start};
  program->code = (struct bytes){table->data + table->offset, cursor_left(table)};
  return true;
}

static void write_table(const line_file_vector *table, bool has_files, struct buffer *out) {
  static const uint8_t fields[] = {DW_LNCT_path, DW_FORM_string, DW_LNCT_directory_index,
                                   DW_FORM_udata};
  buffer_integer(out, has_files ? 2 : 1, 1);
  buffer_append(out, fields, has_files ? sizeof fields : sizeof fields / 2);
  buffer_uleb(out, table->count);
  vector_each (file, table) {
    buffer_text(out, file->name);
    if (has_files)
      buffer_uleb(out, file->folder);
  }
}

static void write_old_table(const line_file_vector *table, bool has_files, struct buffer *out) {
  for (size_t i = 1; i < table->count; i++) {
    buffer_text(out, table->items[i].name);
    if (has_files) {
      buffer_uleb(out, table->items[i].folder);
      buffer_integer(out, 0, 2);
    }
  }
  buffer_integer(out, 0, 1);
}

void line_program_renew_header(struct line_program *program, struct arena *arena) {
  struct buffer header = {.arena = arena};
  const struct bytes *counts = &program->operand_counts;
  buffer_append(&header, program->header.data,
                (size_t)(counts->data + counts->size - program->header.data));
  (program->version >= 5 ? write_table : write_old_table)(&program->folders, false, &header);
  (program->version >= 5 ? write_table : write_old_table)(&program->files, true, &header);
  size_t before_length = program->version >= 5 ? 2 * sizeof(uint16_t) : sizeof(uint16_t);
  end_table(&header, before_length + program->offset_size, program->offset_size);
  program->header = buffer_bytes(&header);
}
