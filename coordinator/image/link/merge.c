// glibc's loader remembers one look-up: the latest, by symbol and class of relocation. So it
// searches for a symbol once if that symbol's relocations lie together. Linkers see to that unless
// they are told -z nocombreloc.
#include "common/elf/machine.h"
#include "common/elf/symbols.h"
#include "common/elf/versions.h"
#include "coordinator/image/link/start_up.h"

struct ranked_relocation {
  uint64_t rank;
  Elf64_Rela relocation;
};

struct symbol_use {
  uint64_t symbol;
  size_t position;
};

// Any other, such as a copy or a call of a resolver, keeps its place between those around it.
static bool may_move(const struct machine *machine, const Elf64_Rela *relocation) {
  uint32_t type = ELF64_R_TYPE(relocation->r_info);
  return type == machine->relative_relocation || type == machine->absolute_relocation ||
         type == machine->got_relocation;
}

static uint64_t count_lookups(const rela_vector *relocations) {
  uint64_t count = 0;
  uint64_t latest = 0;
  vector_each (relocation, relocations) {
    uint64_t symbol = ELF64_R_SYM(relocation->r_info);
    count += symbol && symbol != latest;
    latest = symbol ? symbol : latest;
  }
  return count;
}

// A relocation that names one of these runs its resolver, which may read the slots before it.
static bool defines_ifunc(const struct image *image) {
  const struct section *table = image_section_of_type(image, SHT_DYNSYM);
  for (size_t i = 0; table && i < table->bytes.size / sizeof(Elf64_Sym); i++) {
    Elf64_Sym symbol = symbol_entry(table->bytes, i);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC && symbol.st_shndx != SHN_UNDEF)
      return true;
  }
  return false;
}

uint64_t guess_merging_gain(const struct image *image, const struct recipe *recipe) {
  const struct section *table = image_tagged_table(image, DT_RELA, SHT_RELA);
  const struct section *symbols = image_section_of_type(image, SHT_DYNSYM);
  if (!switch_on(recipe, SWITCH_MERGE_RELOCATIONS) || !table || !symbols)
    return 0;
  struct arena scratch = {0};
  size_t symbol_count = symbols->bytes.size / sizeof(Elf64_Sym);
  bool *is_seen = arena_new_array(&scratch, bool, symbol_count);
  uint64_t relative = 0;
  uint64_t repeated = 0;
  uint64_t latest = 0;
  image_dynamic_value(image, DT_RELACOUNT, &relative);
  for (uint64_t i = relative; i < table->bytes.size / sizeof(Elf64_Rela); i++) {
    Elf64_Rela relocation;
    memcpy(&relocation, table->bytes.data + i * sizeof relocation, sizeof relocation);
    uint64_t symbol = ELF64_R_SYM(relocation.r_info);
    if (!symbol || symbol >= symbol_count || symbol == latest)
      continue;
    repeated += is_seen[symbol] && may_move(machine_for(image->header.e_machine), &relocation);
    is_seen[symbol] = true;
    latest = symbol;
  }
  arena_release(&scratch);
  return repeated * GAIN_OF_LOOKUP;
}

// Any symbol may turn out to be another file's IFUNC, whose resolver may call back and read the
// slots before it. So symbols keep the order of their first uses, and later uses only move forward.
// Returns each relocation's rank: zero without a symbol, or else by that first use.
static uint64_t *rank_by_first_use(const rela_vector *relocations, struct arena *arena) {
  VECTOR(struct symbol_use) uses = {0};
  for (size_t i = 0; i < relocations->count; i++)
    if (ELF64_R_SYM(relocations->items[i].r_info))
      vector_push(arena, &uses, {ELF64_R_SYM(relocations->items[i].r_info), i});
  vector_sort(&uses);
  uint64_t *ranks = arena_new_array(arena, uint64_t, relocations->count);
  vector_each (use, &uses) {
    bool is_first = use == uses.items || use[-1].symbol != use->symbol;
    ranks[use->position] = is_first ? use->position + 1 : ranks[use[-1].position];
  }
  return ranks;
}

// By rank and then by type, which puts the relative ones first.
static void sort_stretch(Elf64_Rela *first, const uint64_t *ranks, size_t count,
                         struct ranked_relocation *ranked) {
  for (size_t i = 0; i < count; i++)
    ranked[i] =
        (struct ranked_relocation){ELF64_R_INFO(ranks[i], ELF64_R_TYPE(first[i].r_info)), first[i]};
  sort_by_key(ranked, count, sizeof *ranked, 0);
  for (size_t i = 0; i < count; i++)
    first[i] = ranked[i].relocation;
}

uint64_t merge_relocations(const struct image *image, rela_vector *relocations,
                           struct arena *arena) {
  if (defines_ifunc(image))
    return 0;
  const struct machine *machine = machine_for(image->header.e_machine);
  rela_vector merged = {0};
  vector_append(arena, &merged, relocations->items, relocations->count);
  const uint64_t *ranks = rank_by_first_use(relocations, arena);
  struct ranked_relocation *ranked = arena_new_array(arena, struct ranked_relocation, merged.count);
  for (size_t start = 0, end = 0; start < merged.count; start = end + 1) {
    for (end = start; end < merged.count && may_move(machine, &merged.items[end]);)
      end++;
    sort_stretch(merged.items + start, ranks + start, end - start, ranked);
  }
  uint64_t before = count_lookups(relocations);
  uint64_t after = count_lookups(&merged);
  if (after >= before)
    return 0;
  *relocations = merged;
  return before - after;
}
