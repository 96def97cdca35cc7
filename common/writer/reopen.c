#include "common/writer/reopen.h"

// An output's first sections continue the input's loaded ones, in their order.
static void find_origins(struct section_table *table, const struct image *input) {
  size_t next = 1;
  vector_each (old, &input->sections)
    if (old->header.sh_flags & SHF_ALLOC && next < table->sections.count)
      table->sections.items[next++].origin = old;
}

struct section_table section_table_reopen(const struct image *input, const struct image *output,
                                          struct arena *arena) {
  struct section_table table = {.arena = arena, .source = output, .header = output->header};
  vector_append(arena, &table.segments, output->segments.items, output->segments.count);
  vector_each (segment, &output->segments)
    if (segment->p_type == PT_LOAD)
      table.unloaded_offset = max_u64(table.unloaded_offset, segment->p_offset + segment->p_filesz);
  for (size_t i = 0; i < output->header.e_shstrndx; i++) {
    const struct section *old = &output->sections.items[i];
    struct output_section section = {.name = old->name, .header = old->header};
    if (i && !(old->header.sh_flags & SHF_ALLOC)) {
      section.origin = old;
      section.bytes = old->bytes;
    }
    vector_push(arena, &table.sections, section);
  }
  find_origins(&table, input);
  return table;
}

void section_table_detach(struct section_table *table) {
  vector_each (section, &table->sections) {
    section->name = arena_text(table->arena, section->name);
    section->bytes = bytes_copy(table->arena, section->bytes);
  }
}
