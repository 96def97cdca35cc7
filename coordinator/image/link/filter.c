// A search for a symbol tests each object's Bloom filter, and reads its hash chains only if two
// bits are set. GNU ld gives the filter 5 to 11 bits a symbol, so that one search in twenty reads
// them in vain. Buckets and chains stay as they are: their order decides which name dladdr() gives.
#include "common/base/cursor.h"
#include "common/elf/symbols.h"
#include "common/elf/versions.h"
#include "coordinator/image/link/start_up.h"

enum {
  WORD_BITS = 64,
  HEADER_SIZE = 4 * sizeof(uint32_t),
  BITS_PER_SYMBOL = 32,
  // The chains of fewer symbols share their few cache lines with the filter.
  FEWEST_SYMBOLS = 32,
  // The second bit is chosen by the six bits of the hash above those that choose the word.
  LARGEST_SHIFT = 26,
};

struct filter {
  uint32_t buckets;
  uint32_t first_symbol;
  uint32_t word_count;
  uint32_t shift;
  struct bytes words;
  uint64_t symbol_count; // Of those that it is for.
};

static bool read_filter(const struct image *image, const struct section *table,
                        struct filter *filter) {
  const struct section *symbols = image_tagged_table(image, DT_SYMTAB, SHT_DYNSYM);
  if (!table || !symbols)
    return false;
  struct cursor cursor = cursor_over(table->bytes, ".gnu.hash");
  filter->buckets = cursor_u32(&cursor);
  filter->first_symbol = cursor_u32(&cursor);
  filter->word_count = cursor_u32(&cursor);
  filter->shift = cursor_u32(&cursor);
  filter->words = cursor_bytes(&cursor, filter->word_count * sizeof(uint64_t));
  uint64_t all = symbols->bytes.size / sizeof(Elf64_Sym);
  filter->symbol_count = all - min_u64(all, filter->first_symbol);
  return !cursor.failed && filter->word_count == power_of_two_from(filter->word_count) &&
         filter->shift < 32 && filter->symbol_count >= FEWEST_SYMBOLS &&
         cursor_left(&cursor) == (filter->buckets + filter->symbol_count) * sizeof(uint32_t);
}

static uint64_t wanted_words(const struct filter *filter) {
  return power_of_two_from((filter->symbol_count * BITS_PER_SYMBOL + WORD_BITS - 1) / WORD_BITS);
}

// GAIN_OF_FILTER, times the share of absent names that pass.
static uint64_t cost_of(struct bytes words) {
  uint64_t pairs = 0;
  for (size_t at = 0; at < words.size; at += sizeof(uint64_t)) {
    uint64_t bits = (uint64_t)__builtin_popcountll(load_le(words.data + at, sizeof(uint64_t)));
    pairs += bits * bits;
  }
  uint64_t all_pairs = words.size / sizeof(uint64_t) * WORD_BITS * WORD_BITS;
  return all_pairs ? scale_saturating(pairs, GAIN_OF_FILTER, all_pairs) : 0;
}

uint64_t guess_filter_gain(const struct image *image, const struct recipe *recipe,
                           bool frees_room) {
  struct filter filter;
  bool may_grow = switch_on(recipe, SWITCH_WIDEN_FILTERS) &&
                  (frees_room || first_segment_ends_with_tables(image)) &&
                  read_filter(image, image_tagged_table(image, DT_GNU_HASH, SHT_GNU_HASH), &filter);
  return may_grow && filter.word_count < wanted_words(&filter) ? cost_of(filter.words) : 0;
}

static uint64_t bits_for(uint32_t hash, uint32_t shift) {
  return UINT64_C(1) << hash % WORD_BITS | UINT64_C(1) << (hash >> shift) % WORD_BITS;
}

// Fails if the old filter hides a symbol, which the new one might not.
static bool fill(const struct image *image, const struct filter *old, uint64_t *words,
                 const struct filter *new) {
  struct bytes symbols = image_tagged_table(image, DT_SYMTAB, SHT_DYNSYM)->bytes;
  const struct section *strings = image_tagged_table(image, DT_STRTAB, SHT_STRTAB);
  for (size_t i = 0; i < old->symbol_count; i++) {
    Elf64_Sym symbol = symbol_entry(symbols, old->first_symbol + i);
    const char *name = strings ? string_at(strings->bytes, symbol.st_name) : NULL;
    if (!name)
      return false;
    uint32_t hash = (uint32_t)elf_gnu_hash(name);
    size_t old_offset = hash / WORD_BITS % old->word_count * sizeof *words;
    if (bits_for(hash, old->shift) & ~load_le(old->words.data + old_offset, sizeof *words))
      return false;
    words[hash / WORD_BITS % new->word_count] |= bits_for(hash, new->shift);
  }
  return true;
}

// A table that could stay among the others is not sent to a new segment for a wider filter: the
// page fault there would cost more than is gained.
static uint64_t choose_words(const struct linker *linker, const struct section *table,
                             const struct filter *old, const struct chunk *chunk) {
  uint64_t words = wanted_words(old);
  int64_t room = room_among_tables(linker->output);
  bool must_move = chunk->replaces || is_evicted(linker->output, table);
  if (must_move && room < 0 && output_adds_segments(linker->output))
    return words;
  while (words > old->word_count && (int64_t)((words - old->word_count) * sizeof(uint64_t)) > room)
    words /= 2;
  return words;
}

static struct bytes with_filter(struct bytes table, const struct filter *old,
                                const struct filter *new, struct arena *arena) {
  const uint32_t header[] = {new->buckets, new->first_symbol, new->word_count, new->shift};
  size_t rest = HEADER_SIZE + old->words.size;
  struct buffer out = {.arena = arena};
  buffer_append(&out, header, sizeof header);
  buffer_append(&out, new->words.data, new->words.size);
  buffer_append(&out, table.data + rest, table.size - rest);
  return buffer_bytes(&out);
}

static void widen(struct linker *linker, const struct section *table, const struct filter *old,
                  struct chunk *chunk) {
  struct filter new = *old;
  new.word_count = (uint32_t)choose_words(linker, table, old, chunk);
  if (new.word_count <= old->word_count)
    return;
  new.shift = (uint32_t)min_u64((uint64_t)__builtin_ctzll((uint64_t) new.word_count *WORD_BITS),
                                LARGEST_SHIFT);
  uint64_t *words = arena_new_array(&linker->contents, uint64_t, new.word_count);
  new.words = (struct bytes){(uint8_t *)words, new.word_count * sizeof *words};
  if (!fill(linker->job->image, old, words, &new) || cost_of(new.words) >= cost_of(old->words))
    return;
  chunk->bytes =
      with_filter(chunk->replaces ? chunk->bytes : table->bytes, old, &new, &linker->contents);
  chunk->replaces = table;
  chunk->joins_tables = true;
  struct table_figures *figures = &linker->linked->tables;
  figures->filter_bytes_before = old->words.size;
  figures->filter_bytes_after = new.words.size;
  figures->gain += cost_of(old->words) - cost_of(new.words);
}

// The names for dladdr() need no bits, since no look-up is to find them.
bool plan_gnu_hash(struct linker *linker, struct chunk *chunk) {
  const struct image *image = linker->job->image;
  const struct section *table = image_tagged_table(image, DT_GNU_HASH, SHT_GNU_HASH);
  struct filter old;
  add_names_to_gnu_hash(linker, chunk);
  if (switch_on(linker->job->recipe, SWITCH_WIDEN_FILTERS) && read_filter(image, table, &old) &&
      !inspects_own_tables(linker->output))
    widen(linker, table, &old, chunk);
  return true;
}
