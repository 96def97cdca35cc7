#include "worker/runtime/index/objects.h"

enum {
  DT_PLTRELSZ = 2,
  DT_STRTAB = 5,
  DT_SYMTAB = 6,
  DT_RELA = 7,
  DT_RELASZ = 8,
  DT_JMPREL = 23,
  DT_BIND_NOW = 24,
  DT_FLAGS = 30,
  DT_GNU_HASH = 0x6ffffef5,
  DT_GNU_LIBLIST = 0x6ffffef9,
  DT_VERSYM = 0x6ffffff0,
  DT_RELACOUNT = 0x6ffffff9,
  DT_FLAGS_1 = 0x6ffffffb,
  DF_BIND_NOW = 8,
  DF_1_NOW = 1,
  FEW_RELOCATIONS = 256,
  SAMPLES = 32,
  CLEAR_BIAS_BITS = 36, // No object's tables lie half as far from its dynamic section.
};

static uint64_t distance_between(uint64_t one, uint64_t other) {
  return one - other < other - one ? one - other : other - one;
}

// Zero if it has no such entry. Of several, the loader takes the last.
static uint64_t value_of(const struct object *object, int64_t tag) {
  uint64_t value = 0;
  for (const struct dynamic_entry *entry = object->dynamic; entry->tag; entry++)
    value = entry->tag == tag ? entry->value : value;
  return value;
}

static bool has_tag(const struct object *object, int64_t tag) {
  const struct dynamic_entry *entry = object->dynamic;
  while (entry->tag && entry->tag != tag)
    entry++;
  return entry->tag;
}

// The loader has added the bias to a tag's address, unless the dynamic section is read-only. Only
// one reading lies within the object, provided that the bias is large.
static const void *table_of(const struct object *object, int64_t tag) {
  uint64_t value = value_of(object, tag);
  uint64_t dynamic = (uint64_t)object->dynamic;
  if (!value)
    return NULL;
  if (distance_between(value + object->bias, dynamic) < distance_between(value, dynamic))
    value += object->bias;
  return (const char *)object->dynamic + (int64_t)(value - dynamic);
}

// One that is prelinked may look nothing up until it runs.
const struct hash_table *hash_table_of(const struct object *object) {
  bool is_clear = !object->bias || distance_between(object->bias, 0) >> CLEAR_BIAS_BITS;
  if (object->real != object || !object->dynamic || !is_clear || has_tag(object, DT_GNU_LIBLIST))
    return NULL;
  return table_of(object, DT_GNU_HASH);
}

struct symbols symbols_of(const struct object *object) {
  return (struct symbols){table_of(object, DT_SYMTAB), table_of(object, DT_STRTAB),
                          table_of(object, DT_VERSYM)};
}

static struct relocations relocations_at(const struct relocation *items, uint64_t size) {
  return (struct relocations){items, items ? size / sizeof *items : 0};
}

// Linkers put the relative ones first, but not all say how many there are. Another order only
// gives a wrong guess.
static size_t count_relative(const struct object *object, struct relocations all) {
  size_t low = value_of(object, DT_RELACOUNT);
  if (low || !all.count || all.items[0].symbol)
    return low < all.count ? low : all.count;
  for (size_t high = all.count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (all.items[middle].type == all.items[0].type)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

struct relocations data_relocations_of(const struct object *object) {
  struct relocations all = relocations_at(table_of(object, DT_RELA), value_of(object, DT_RELASZ));
  size_t relative = count_relative(object, all);
  return (struct relocations){all.items + relative, all.count - relative};
}

struct relocations call_relocations_of(const struct object *object) {
  bool binds_now = value_of(object, DT_FLAGS) & DF_BIND_NOW ||
                   value_of(object, DT_FLAGS_1) & DF_1_NOW || has_tag(object, DT_BIND_NOW);
  return relocations_at(table_of(object, DT_JMPREL), binds_now ? value_of(object, DT_PLTRELSZ) : 0);
}

size_t estimate_lookups(struct relocations relocations) {
  if (relocations.count < FEW_RELOCATIONS)
    return relocations.count;
  size_t stride = (relocations.count - 1) / SAMPLES;
  size_t lookups = 0;
  for (size_t i = 0; i < SAMPLES; i++) {
    const struct relocation *sample = &relocations.items[1 + i * stride];
    lookups += sample->symbol && sample->symbol != sample[-1].symbol ? stride : 0;
  }
  return lookups;
}

struct symbol_range hashed_symbols(const struct hash_table *table) {
  const uint32_t *buckets = buckets_of(table);
  uint32_t before_first = UINT32_MAX;
  uint32_t last = 0;
  for (uint32_t i = 0; i < table->bucket_count; i++) {
    before_first = buckets[i] - 1 < before_first ? buckets[i] - 1 : before_first;
    last = buckets[i] > last ? buckets[i] : last;
  }
  if (!last)
    return (struct symbol_range){0};
  while (!(chains_of(table)[last] & 1))
    last++;
  return (struct symbol_range){before_first + 1, last - before_first};
}

uint32_t hash_of_name(const char *name) {
  uint32_t hash = 5381;
  for (; *name; name++)
    hash = hash * 33 + (unsigned char)*name;
  return hash;
}
