// RELR holds relative relocations as bitmaps of their slots, and leaves each addend in its slot. A
// loader that does not know it would pass it over, so the output also needs a version that only a
// glibc which knows it defines. musl has no such guard, and a static program relocates itself with
// code of an unknown age, so only files that need a version of glibc are packed.
#include "common/elf/machine.h"
#include "common/elf/symbols.h"
#include "common/elf/versions.h"
#include "coordinator/image/link/start_up.h"

enum {
  WORD = sizeof(uint64_t),
  BITMAP_WORDS = 63,
  FIRST_GLIBC_WITH_RELR = 36,
  NEW_TAGS = 3,
  LARGEST_VERSION_INDEX = 0x7fff,
  // Packing must free the room for the new version need, its name and any padding.
  LEAST_FREED_BYTES = 1024,
};

struct slot {
  uint64_t address;
  uint64_t addend;
};
typedef VECTOR(struct slot) slot_vector;

// The last need of the C library, if the image can meet no loader that lacks RELR. Else NULL.
static const struct version_need *find_glibc_need(const version_need_vector *needs,
                                                  const struct recipe *recipe) {
  bool is_new = switch_on(recipe, SWITCH_ASSUME_NEW_GLIBC) ||
                latest_glibc_needed(needs) >= FIRST_GLIBC_WITH_RELR;
  const struct version_need *last = NULL;
  vector_each (need, needs) {
    if (!strcmp(need->name, RELR_VERSION))
      return NULL;
    last = strcmp(need->file, GLIBC_SONAME) ? last : need;
  }
  return is_new ? last : NULL;
}

uint64_t guess_packing_gain(const struct image *image, const struct recipe *recipe) {
  const struct section *table = image_tagged_table(image, DT_RELA, SHT_RELA);
  const struct machine *machine = machine_for(image->header.e_machine);
  if (!switch_on(recipe, SWITCH_PACK_RELOCATIONS) || !table || !machine ||
      image_has_tag(image, DT_RELR) || count_spare_tags(image) < NEW_TAGS)
    return 0;
  struct arena scratch = {0};
  version_need_vector needs;
  bool is_allowed = image_version_needs(image, &scratch, &needs) && find_glibc_need(&needs, recipe);
  arena_release(&scratch);
  // Without the tag, the table is not sorted, and any of it may be relative.
  uint64_t count = UINT64_MAX;
  image_dynamic_value(image, DT_RELACOUNT, &count);
  count = min_u64(count, table->bytes.size / sizeof(Elf64_Rela));
  return is_allowed && count * sizeof(Elf64_Rela) >= LEAST_FREED_BYTES ? count * GAIN_OF_PACKING
                                                                       : 0;
}

// A slot that holds something else than zero or its addend may have a meaning of its own.
static bool is_packable(const struct image *image, const Elf64_Rela *relocation) {
  const Elf64_Phdr *segment = image_load_at(image, relocation->r_offset);
  const Elf64_Phdr *dynamic = image_segment_of_type(image, PT_DYNAMIC);
  struct bytes slot = image_bytes_at(image, relocation->r_offset);
  if (relocation->r_offset % WORD || slot.size < WORD || !(segment->p_flags & PF_W) ||
      relocation->r_offset - dynamic->p_vaddr < dynamic->p_memsz)
    return false;
  uint64_t held = load_le(slot.data, WORD);
  return !held || held == (uint64_t)relocation->r_addend;
}

// A library is relocated before those that need it, and its resolvers may store to their variables.
// RELA overwrites such a word, but RELR would add to it. So exported variables are left out.
static symbol_vector list_exported_variables(const struct image *image, struct arena *arena) {
  symbol_vector symbols = sound_symbols(image, SHT_DYNSYM, arena);
  symbol_vector variables = {0};
  vector_each (symbol, &symbols) {
    symbol->size = max_u64(symbol->size, WORD); // Assembly may give neither a type nor a size.
    if ((symbol->type == STT_OBJECT || symbol->type == STT_NOTYPE) &&
        symbol->section != SHN_UNDEF && !image_is_constant(image, symbol->address, 1))
      vector_push(arena, &variables, *symbol);
  }
  vector_sort(&variables);
  // A label inside a variable must not hide the rest of that.
  uint64_t end = 0;
  vector_each (variable, &variables) {
    end = max_u64(end, add_saturating(variable->address, variable->size));
    variable->size = end - variable->address;
  }
  return variables;
}

static bool lies_in_any(const symbol_vector *variables, uint64_t address) {
  size_t after = vector_lower_bound(variables, address + 1);
  return variables->items && after &&
         address - variables->items[after - 1].address < variables->items[after - 1].size;
}

// The loader applies RELR first, so only those that lead the table are taken. One stays if no other
// would, since tools take an empty table for none.
static slot_vector take_slots(const struct image *image, const rela_vector *relocations,
                              rela_vector *rest, struct arena *arena) {
  uint32_t relative = machine_for(image->header.e_machine)->relative_relocation;
  symbol_vector exported = list_exported_variables(image, arena);
  slot_vector slots = {0};
  bool leads = true;
  vector_each (relocation, relocations) {
    leads &= relocation->r_info == relative;
    if (leads && is_packable(image, relocation) && !lies_in_any(&exported, relocation->r_offset) &&
        slots.count + 1 < relocations->count)
      vector_push(arena, &slots, {relocation->r_offset, (uint64_t)relocation->r_addend});
    else
      vector_push(arena, rest, *relocation);
  }
  vector_sort(&slots);
  return slots;
}

// An even word is a slot. An odd one is a bitmap of the 63 words after those already dealt with.
static struct bytes encode(const slot_vector *slots, struct arena *arena) {
  struct buffer out = {.arena = arena};
  for (size_t i = 0; i < slots->count;) {
    buffer_integer(&out, slots->items[i].address, WORD);
    uint64_t base = slots->items[i++].address + WORD;
    for (;; base += (uint64_t)BITMAP_WORDS * WORD) {
      uint64_t bitmap = 0;
      for (; i < slots->count && (slots->items[i].address - base) / WORD < BITMAP_WORDS; i++)
        bitmap |= UINT64_C(1) << (slots->items[i].address - base) / WORD;
      if (!bitmap)
        break;
      buffer_integer(&out, bitmap << 1 | 1, WORD);
    }
  }
  return buffer_bytes(&out);
}

// Zero if there is none.
static uint16_t unused_version_index(const struct image *image, const version_need_vector *needs,
                                     struct arena *arena) {
  version_definition_vector definitions;
  if (!image_version_definitions(image, arena, &definitions))
    return 0;
  uint64_t largest = VER_NDX_GLOBAL;
  vector_each (definition, &definitions)
    largest = max_u64(largest, definition->index & LARGEST_VERSION_INDEX);
  vector_each (need, needs)
    largest = max_u64(largest, need->entry.vna_other & LARGEST_VERSION_INDEX);
  return (largest + 1) & LARGEST_VERSION_INDEX;
}

static struct bytes with_need_after(struct bytes table, const struct version_need *last,
                                    Elf64_Vernaux added, struct arena *arena) {
  struct buffer out = {.arena = arena};
  buffer_append(&out, table.data, table.size);
  buffer_align(&out, sizeof(Elf64_Word));
  store_le(out.data + last->offset + offsetof(Elf64_Vernaux, vna_next), out.size - last->offset,
           sizeof added.vna_next);
  uint8_t *count = out.data + last->file_offset + offsetof(Elf64_Verneed, vn_cnt);
  store_le(count, load_le(count, sizeof(Elf64_Half)) + 1, sizeof(Elf64_Half));
  buffer_append(&out, &added, sizeof added);
  return buffer_bytes(&out);
}

// The tables that grow must precede the one that shrinks, in case the headers evict that.
static bool find_growing_tables(const struct image *image, struct packing *packing) {
  const struct section *relocations = image_tagged_table(image, DT_RELA, SHT_RELA);
  uint64_t size = 0;
  image_dynamic_value(image, DT_STRSZ, &size);
  packing->strings = image_tagged_table(image, DT_STRTAB, SHT_STRTAB);
  packing->needs = image_tagged_table(image, DT_VERNEED, SHT_GNU_verneed);
  return packing->strings && packing->needs && packing->strings->bytes.size == size &&
         packing->strings < relocations && packing->needs < relocations;
}

static bool add_version_need(const struct link_job *job, struct packing *packing,
                             struct arena *arena) {
  version_need_vector needs;
  if (!find_growing_tables(job->image, packing) || !image_version_needs(job->image, arena, &needs))
    return false;
  const struct version_need *last = find_glibc_need(&needs, job->recipe);
  struct bytes old = packing->strings->bytes;
  Elf64_Vernaux added = {.vna_hash = (Elf64_Word)elf_hash(RELR_VERSION),
                         .vna_other = unused_version_index(job->image, &needs, arena),
                         .vna_name = (Elf64_Word)old.size};
  if (!last || !added.vna_other)
    return false;
  struct buffer strings = {.arena = arena};
  buffer_append(&strings, old.data, old.size);
  buffer_text(&strings, RELR_VERSION);
  packing->new_strings = buffer_bytes(&strings);
  packing->new_needs = with_need_after(packing->needs->bytes, last, added, arena);
  return true;
}

static void store_addends(struct linker *linker, const slot_vector *slots) {
  vector_each (slot, slots)
    if (load_le(image_bytes_at(linker->job->image, slot->address).data, WORD) != slot->addend)
      output_patch(linker->output, slot->address,
                   (struct bytes){(const uint8_t *)&slot->addend, WORD});
}

static bool is_cleared(const reference_vector *references, const struct reference *sought) {
  reference_vector uses;
  vector_slice(&uses, references, sought->target, sought->target + 1);
  vector_each (use, &uses)
    if (use->kind == REFERENCE_CLEARED && use->source == sought->source)
      return true;
  return false;
}

static bool may_read_own_relocations(const struct link_job *job) {
  vector_each (reference, job->references)
    if (reference->kind == REFERENCE_SOUGHT && !is_cleared(job->references, reference))
      return true;
  return false;
}

uint64_t pack_relocations(struct linker *linker, rela_vector *relocations,
                          struct packing *packing) {
  const struct link_job *job = linker->job;
  struct arena *arena = &linker->contents;
  if (!guess_packing_gain(job->image, job->recipe) || may_read_own_relocations(job))
    return 0;
  rela_vector rest = {0};
  slot_vector slots = take_slots(job->image, relocations, &rest, arena);
  struct packing made = {.words = encode(&slots, arena)};
  if (slots.count * sizeof(Elf64_Rela) < made.words.size + LEAST_FREED_BYTES ||
      !add_version_need(job, &made, arena))
    return 0;
  store_addends(linker, &slots);
  *relocations = rest;
  *packing = made;
  return slots.count;
}
