#include "worker/survey/own_unwinder.h"

#include "common/elf/symbols.h"

enum {
  INDEX_START = 20, // The header and the first entry.
};

struct index_watch index_watch_for(const struct image *image) {
  const Elf64_Phdr *segment = image_segment_of_type(image, PT_GNU_EH_FRAME);
  if (!segment || !segment->p_filesz)
    return (struct index_watch){0};
  const struct section *before = image_section_at(image, segment->p_vaddr - 1);
  return (struct index_watch){.index = segment->p_vaddr,
                              .before_index = before ? before->header.sh_addr : segment->p_vaddr};
}

// Each reader needs the header, though a compiler may form the address of any of its fields.
void index_watch_note(struct index_watch *watch, uint64_t address) {
  watch->names_start |= watch->index && address == watch->index;
  watch->names_field |=
      watch->index && address > watch->index && address - watch->index < INDEX_START;
  watch->names_data_before |= address >= watch->before_index && address < watch->index;
}

static bool unwinds_by_itself(const struct image *image) {
  struct arena scratch = {0};
  symbol_vector symbols = sound_symbols(image, SHT_DYNSYM, &scratch);
  bool imports_unwinder = symbols_import(&symbols, "_Unwind_Resume");
  arena_release(&scratch);
  return !imports_unwinder && image_section_named(image, ".gcc_except_table");
}

// The start of the index may also be the end of the last array before it, or an empty constant, as
// in libgomp.
bool index_watch_end_function(struct index_watch *watch, const struct image *image) {
  bool is_used = !watch->names_data_before &&
                 (watch->names_field || (watch->names_start && unwinds_by_itself(image)));
  watch->names_start = watch->names_field = watch->names_data_before = false;
  return is_used;
}
