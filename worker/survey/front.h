// Evidence that code or data uses a section of the image's front (common/elf/front.h) or an unwind
// table, which must then stay where it is. Each use becomes a REFERENCE_FRONT to the start of its
// section. So does each function's use of an ELF header at a fixed address, with that function as
// its source. A use of any other ELF header, or a possible one of .dynamic, is a REFERENCE_SOUGHT.
#pragma once

#include "worker/ir/input.h"

struct front_watch {
  struct input *input;
  struct arena *arena;
  reference_vector *references;
  // Since the last front_end_function():
  bool uses_header;
  bool forms_dynamic;
  bool forms_address_below; // As the start of an array that ends there.
};

// For an address that the instruction at `source` surely forms.
void front_note_use(struct front_watch *watch, uint64_t source, uint64_t address);
void front_end_function(struct front_watch *watch, uint64_t function);
// For a number that may be an address only by chance.
void front_note_number(const struct front_watch *watch, uint64_t number);

void front_note_tables(const struct front_watch *watch, const symbol_vector *exported,
                       const relocation_vector *relocations);
void front_note_data(const struct front_watch *watch, const struct section *section);
