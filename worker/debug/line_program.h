// A line number program as plain rows, and back again. libdw's own rows are sorted across
// sequences and do not give the header, which must be kept as it is.
#pragma once

#include "worker/debug/sections.h"

struct line_row {
  uint64_t address;
  uint32_t file;
  uint32_t line;
  uint32_t column;
  uint32_t discriminator;
  uint32_t instruction_set;
  uint32_t detour; // Unless zero, a file that is set just before the row's own. See line_view.c.
  // Readers disagree on which file a sequence starts with (binutils 2.40 takes file 0 in DWARF 5),
  // so it matters whether the file was ever set. Only a new sequence can go back to having none.
  bool names_file;
  bool is_statement;
  bool is_stop; // A statement that gdb does not discard. See line_view.h.
  bool ends_prologue;
  bool begins_epilogue;
  bool ends_sequence;
};
typedef VECTOR(struct line_row) line_row_vector;

// A file, or a folder.
struct line_file {
  const char *name;
  uint64_t folder;
};
typedef VECTOR(struct line_file) line_file_vector;

struct line_program {
  uint16_t version;
  struct bytes header; // After the length.
  struct bytes code;
  uint8_t offset_size;
  uint8_t instruction_size;
  bool starts_with_statement;
  int8_t line_base;
  uint8_t line_range;
  uint8_t opcode_base;
  struct bytes operand_counts;
  // By their numbers. Before DWARF 5 the first of each is blank. None if they are not understood.
  line_file_vector folders;
  line_file_vector files;
  uint32_t last_file;     // Zero if the table of files is not understood.
  bool first_files_agree; // So every row counts as naming its file.
  line_row_vector rows;
};

// line_header.c. Leaves `table` at the program's code.
bool line_header_read(const struct dwarf_sections *sections, struct cursor *table,
                      struct arena *arena, struct line_program *program, struct error *error);
bool line_program_read(const struct dwarf_sections *sections, uint64_t offset, struct arena *arena,
                       struct line_program *program, struct error *error);
// Makes the header anew, from `folders` and `files`.
void line_program_renew_header(struct line_program *program, struct arena *arena);
void line_program_write(const struct line_program *program, struct buffer *out);
