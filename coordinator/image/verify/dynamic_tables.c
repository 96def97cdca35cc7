// Dynamic tables that are made anew, compared by what a loader makes of them: the same bytes in
// memory, the same symbols found and the same versions asked for.
#include <inttypes.h>

#include "common/elf/machine.h"
#include "common/elf/symbols.h"
#include "common/elf/versions.h"
#include "common/model/twins.h"
#include "coordinator/image/verify/comparison.h"

enum {
  WORD = sizeof(uint64_t),
  WORD_BITS = 64,
  VERSION_INDEX_MASK = 0x7fff,
};

// What the loader does to one slot.
struct effect {
  uint64_t slot;
  uint64_t info;
  uint64_t addend;
  uint64_t phase; // How many relocations whose place in the order matters come before it.
};
typedef VECTOR(struct effect) effect_vector;

static uint64_t value_of(const struct image *image, int64_t tag) {
  uint64_t value = 0;
  image_dynamic_value(image, tag, &value);
  return value;
}

static bool gains_relr(const struct comparison *files) {
  return image_has_tag(files->output, DT_RELR) && !image_has_tag(files->input, DT_RELR);
}

static bool add_packed(const struct comparison *files, uint64_t slot, effect_vector *effects) {
  const struct image *output = files->output;
  struct bytes held = image_bytes_at(output, slot);
  if (held.size < WORD || !(image_load_at(output, slot)->p_flags & PF_W))
    return fail(files->error, "the packed relocation of %#" PRIx64 " has no slot", slot);
  vector_push(files->arena, effects,
              {slot, machine_for(output->header.e_machine)->relative_relocation,
               load_le(held.data, WORD), 0});
  return true;
}

static bool list_packed(const struct comparison *files, effect_vector *effects) {
  const struct section *table = image_tagged_table(files->output, DT_RELR, SHT_RELR);
  if (!table || table->bytes.size != value_of(files->output, DT_RELRSZ) ||
      table->bytes.size % WORD || value_of(files->output, DT_RELRENT) != WORD)
    return fail(files->error, "the tags of the packed relocations are wrong");
  uint64_t next = 0;
  for (size_t at = 0; at < table->bytes.size; at += WORD) {
    uint64_t word = load_le(table->bytes.data + at, WORD);
    bool is_bitmap = word & 1;
    uint64_t first = is_bitmap ? next : word;
    uint64_t bits = is_bitmap ? word >> 1 : 1;
    for (uint64_t slot = first; bits; bits >>= 1, slot += WORD)
      if (bits & 1 && !add_packed(files, slot, effects))
        return false;
    next = first + (is_bitmap ? WORD_BITS - 1 : 1) * (uint64_t)WORD;
  }
  return true;
}

// A resolver may read any slot, and a copy any bytes. Only a symbol of data is surely no IFUNC.
static bool is_order_free(const struct image *image, uint64_t info) {
  const struct machine *machine = machine_for(image->header.e_machine);
  const struct section *symbols = image_section_of_type(image, SHT_DYNSYM);
  uint32_t type = ELF64_R_TYPE(info);
  if (type == machine->relative_relocation)
    return true;
  if ((type != machine->absolute_relocation && type != machine->got_relocation) || !symbols ||
      ELF64_R_SYM(info) >= symbols->bytes.size / sizeof(Elf64_Sym))
    return false;
  Elf64_Sym symbol = symbol_entry(symbols->bytes, ELF64_R_SYM(info));
  return ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT;
}

// The loader takes the first DT_RELACOUNT entries for relative ones, whatever they say.
static bool list_effects(const struct comparison *files, const struct image *image,
                         const struct section *table, effect_vector *effects) {
  uint32_t relative = machine_for(image->header.e_machine)->relative_relocation;
  uint64_t count = table->bytes.size / sizeof(Elf64_Rela);
  uint64_t leading = value_of(image, DT_RELACOUNT);
  bool right = table == image_tagged_table(image, DT_RELA, SHT_RELA) && leading <= count &&
               value_of(image, DT_RELASZ) == table->bytes.size &&
               table->bytes.size % sizeof(Elf64_Rela) == 0;
  for (uint64_t i = 0, phase = 0; i < count; i++) {
    Elf64_Rela entry;
    memcpy(&entry, table->bytes.data + i * sizeof entry, sizeof entry);
    right &= i >= leading || entry.r_info == relative;
    if (entry.r_info)
      vector_push(files->arena, effects,
                  {entry.r_offset, entry.r_info, (uint64_t)entry.r_addend, phase});
    phase += entry.r_info && !is_order_free(image, entry.r_info);
  }
  vector_sort(effects);
  return right || fail(files->error, "%s changed, and its tags do not fit it", table->name);
}

// Unless it binds lazily, glibc before 2.23 reads the PLT's relocations as part of the others.
static bool has_adjacent_tables(const struct image *image) {
  return value_of(image, DT_RELA) + value_of(image, DT_RELASZ) == value_of(image, DT_JMPREL);
}

bool compare_relocation_tables(const struct comparison *files, const struct section *table,
                               const struct section *twin) {
  effect_vector before = {0};
  effect_vector after = {0};
  if ((gains_relr(files) && !list_packed(files, &after)) ||
      !list_effects(files, files->input, table, &before) ||
      !list_effects(files, files->output, twin, &after))
    return false;
  for (size_t i = 0; i < before.count; i++)
    if (i >= after.count || memcmp(&before.items[i], &after.items[i], sizeof(struct effect)) != 0 ||
        (i && before.items[i].slot - before.items[i - 1].slot < WORD))
      return fail(files->error, "the relocation of %#" PRIx64 " may end differently",
                  before.items[i].slot);
  if (after.count > before.count)
    return fail(files->error, "%s has gained a relocation", table->name);
  return gains_relr(files) || !value_of(files->input, DT_PLTRELSZ) ||
         !has_adjacent_tables(files->input) || has_adjacent_tables(files->output) ||
         fail(files->error, "the PLT's relocations no longer follow the others");
}

bool list_stored_addends(const struct comparison *files, address_vector *slots) {
  effect_vector packed = {0};
  if (!gains_relr(files))
    return true;
  const struct section *table = image_tagged_table(files->input, DT_RELA, SHT_RELA);
  const struct section *twin = table ? twin_section(files->input, files->output, table) : NULL;
  if (!twin || bytes_equal(table->bytes, twin->bytes))
    return fail(files->error, "the packed relocations replace none");
  if (!list_packed(files, &packed))
    return false;
  vector_each (effect, &packed) {
    struct bytes old = image_bytes_at(files->input, effect->slot);
    if (old.size >= WORD && load_le(old.data, WORD) != effect->addend)
      vector_push(files->arena, slots, effect->slot);
  }
  return true;
}

bool compare_longer_strings(const struct comparison *files, const struct section *table,
                            const struct section *twin) {
  return (gains_relr(files) && twin == image_tagged_table(files->output, DT_STRTAB, SHT_STRTAB) &&
          twin->bytes.size > table->bytes.size &&
          !memcmp(table->bytes.data, twin->bytes.data, table->bytes.size)) ||
         fail(files->error, "a string in %s changed", table->name);
}

static bool same_need(const struct version_need *a, const struct version_need *b) {
  return !strcmp(a->file, b->file) &&
         !memcmp(&a->entry, &b->entry, offsetof(Elf64_Vernaux, vna_next));
}

static bool is_need_of_relr(const struct version_need *need, const version_need_vector *others,
                            const version_definition_vector *definitions) {
  uint16_t index = need->entry.vna_other;
  bool right = !strcmp(need->file, GLIBC_SONAME) && !strcmp(need->name, RELR_VERSION) &&
               need->entry.vna_hash == elf_hash(RELR_VERSION) && !need->entry.vna_flags &&
               index > VER_NDX_GLOBAL && index <= VERSION_INDEX_MASK;
  vector_each (other, others)
    right &= (other->entry.vna_other & VERSION_INDEX_MASK) != index;
  vector_each (definition, definitions)
    right &= (definition->index & VERSION_INDEX_MASK) != index;
  return right;
}

bool compare_version_needs(const struct comparison *files, const struct section *table,
                           const struct section *twin) {
  version_need_vector before, after;
  version_definition_vector definitions;
  bool right = gains_relr(files) &&
               twin == image_tagged_table(files->output, DT_VERNEED, SHT_GNU_verneed) &&
               image_version_needs(files->input, files->arena, &before) &&
               image_version_needs(files->output, files->arena, &after) &&
               image_version_definitions(files->input, files->arena, &definitions) &&
               after.count == before.count + 1;
  for (size_t i = 0, kept = 0; right && i < after.count; i++) {
    if (kept < before.count && same_need(&before.items[kept], &after.items[i]))
      kept++;
    else
      right = kept == i && is_need_of_relr(&after.items[i], &before, &definitions);
  }
  return right || fail(files->error, "%s does not ask for the same versions and for " RELR_VERSION,
                       table->name);
}

static bool has_changed(const struct comparison *files, const struct section *table) {
  const struct section *twin = table ? twin_section(files->input, files->output, table) : NULL;
  return twin && !bytes_equal(table->bytes, twin->bytes);
}

bool check_need_of_relr(const struct comparison *files) {
  return !gains_relr(files) ||
         has_changed(files, image_tagged_table(files->input, DT_VERNEED, SHT_GNU_verneed)) ||
         fail(files->error, "an older loader would pass over the packed relocations");
}

bool is_tag_of_new_table(const struct comparison *files, Elf64_Dyn before, Elf64_Dyn after) {
  int64_t tag = after.d_tag;
  if (before.d_tag == DT_NULL)
    return gains_relr(files) && (tag == DT_RELR || tag == DT_RELRSZ || tag == DT_RELRENT) &&
           after.d_un.d_val == value_of(files->output, tag);
  if (before.d_tag != tag || after.d_un.d_val != value_of(files->output, tag))
    return false;
  if (tag == DT_RELASZ || tag == DT_RELACOUNT)
    return has_changed(files, image_tagged_table(files->input, DT_RELA, SHT_RELA));
  const struct section *strings = image_tagged_table(files->output, DT_STRTAB, SHT_STRTAB);
  return tag == DT_STRSZ && gains_relr(files) && strings && strings->bytes.size == after.d_un.d_val;
}
