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

// Any symbol but one of data may turn out to be an IFUNC. The loader runs its resolver anew for
// each relocation, and that may read any slot, as a copy may read any bytes. So those keep their
// places, and nothing moves past them.
static bool may_move(const struct image *image, const struct section *symbols,
                     const Elf64_Rela *relocation) {
  const struct machine *machine = machine_for(image->header.e_machine);
  uint32_t type = ELF64_R_TYPE(relocation->r_info);
  uint64_t symbol = ELF64_R_SYM(relocation->r_info);
  if (type == machine->relative_relocation)
    return true;
  return (type == machine->absolute_relocation || type == machine->got_relocation) &&
         symbol < symbols->bytes.size / sizeof(Elf64_Sym) &&
         ELF64_ST_TYPE(symbol_entry(symbols->bytes, symbol).st_info) == STT_OBJECT;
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

uint64_t guess_merging_gain(const struct image *image, const struct recipe *recipe) {
  const struct section *table = image_tagged_table(image, DT_RELA, SHT_RELA);
  const struct section *symbols = image_section_of_type(image, SHT_DYNSYM);
  if (!switch_on(recipe, SWITCH_MERGE_RELOCATIONS) || !table || !symbols)
    return 0;
  struct arena scratch = {0};
  size_t symbol_count = symbols->bytes.size / sizeof(Elf64_Sym);
  uint64_t *seen_in = arena_new_array(&scratch, uint64_t, symbol_count);
  uint64_t stretch = 1; // Counts the runs of relocations that may move.
  uint64_t relative = 0;
  uint64_t repeated = 0;
  uint64_t latest = 0;
  image_dynamic_value(image, DT_RELACOUNT, &relative);
  for (uint64_t i = relative; i < table->bytes.size / sizeof(Elf64_Rela); i++) {
    Elf64_Rela relocation;
    memcpy(&relocation, table->bytes.data + i * sizeof relocation, sizeof relocation);
    uint64_t symbol = ELF64_R_SYM(relocation.r_info);
    if (!may_move(image, symbols, &relocation)) {
      stretch++;
    } else if (symbol && symbol < symbol_count) {
      repeated += seen_in[symbol] == stretch && symbol != latest;
      seen_in[symbol] = stretch;
      latest = symbol;
    }
  }
  arena_release(&scratch);
  return repeated * GAIN_OF_LOOKUP;
}

// By symbol and then by type, which puts the relative ones first.
static void sort_stretch(Elf64_Rela *first, size_t count, struct ranked_relocation *ranked) {
  for (size_t i = 0; i < count; i++)
    ranked[i] = (struct ranked_relocation){first[i].r_info, first[i]};
  sort_by_key(ranked, count, sizeof *ranked, 0);
  for (size_t i = 0; i < count; i++)
    first[i] = ranked[i].relocation;
}

uint64_t merge_relocations(const struct image *image, rela_vector *relocations,
                           struct arena *arena) {
  const struct section *symbols = image_section_of_type(image, SHT_DYNSYM);
  rela_vector merged = {0};
  vector_append(arena, &merged, relocations->items, relocations->count);
  struct ranked_relocation *ranked = arena_new_array(arena, struct ranked_relocation, merged.count);
  for (size_t start = 0, end = 0; start < merged.count; start = end + 1) {
    for (end = start; end < merged.count && may_move(image, symbols, &merged.items[end]);)
      end++;
    sort_stretch(merged.items + start, end - start, ranked);
  }
  uint64_t before = count_lookups(relocations);
  uint64_t after = count_lookups(&merged);
  if (after >= before)
    return 0;
  *relocations = merged;
  return before - after;
}
