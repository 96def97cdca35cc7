#include "worker/runtime/index/objects.h"

enum {
  DT_PLTRELSZ = 2,
  DT_RELASZ = 8,
  DT_BIND_NOW = 24,
  DT_FLAGS = 30,
  DT_GNU_HASH = 0x6ffffef5,
  DT_GNU_LIBLIST = 0x6ffffef9,
  DT_RELACOUNT = 0x6ffffff9,
  DT_FLAGS_1 = 0x6ffffffb,
  DF_BIND_NOW = 8,
  DF_1_NOW = 1,
  RELOCATION_SIZE = 24,
  CLEAR_BIAS_BITS = 36, // No object's tables lie half as far from its dynamic section.
};

struct hash_header {
  uint32_t bucket_count;
  uint32_t first_symbol;
  uint32_t filter_words;
  uint32_t filter_shift;
  uint64_t filter[];
};

static uint64_t distance_between(uint64_t one, uint64_t other) {
  return one - other < other - one ? one - other : other - one;
}

// The loader has added the bias to a tag's address, unless the dynamic section is read-only. Only
// one reading lies within the object, provided that the bias is large. Otherwise it gives NULL.
static const void *table_at(const struct object *object, uint64_t value) {
  uint64_t dynamic = (uint64_t)object->dynamic;
  if (object->bias && !(distance_between(object->bias, 0) >> CLEAR_BIAS_BITS))
    return NULL;
  if (distance_between(value + object->bias, dynamic) < distance_between(value, dynamic))
    value += object->bias;
  return (const char *)object->dynamic + (int64_t)(value - dynamic);
}

struct object_facts read_object(const struct object *object) {
  struct object_facts facts = {0};
  if (object->real != object || !object->dynamic)
    return facts;
  uint64_t relocations = 0;
  uint64_t relative = 0;
  uint64_t calls = 0;
  bool binds_now = false;
  for (const struct dynamic_entry *entry = object->dynamic; entry->tag; entry++) {
    if (entry->tag == DT_GNU_HASH)
      facts.hash_table = table_at(object, entry->value);
    else if (entry->tag == DT_RELASZ)
      relocations = entry->value / RELOCATION_SIZE;
    else if (entry->tag == DT_RELACOUNT)
      relative = entry->value;
    else if (entry->tag == DT_PLTRELSZ)
      calls = entry->value / RELOCATION_SIZE;
    else if (entry->tag == DT_GNU_LIBLIST) // Prelinked: it may look nothing up until it runs.
      return (struct object_facts){0};
    binds_now |= entry->tag == DT_BIND_NOW ||
                 (entry->tag == DT_FLAGS && entry->value & DF_BIND_NOW) ||
                 (entry->tag == DT_FLAGS_1 && entry->value & DF_1_NOW);
  }
  facts.lookups = (relocations > relative ? relocations - relative : 0) + (binds_now ? calls : 0);
  return facts;
}

// A bucket names the symbol at which its chain starts, or none by zero. An odd word ends a chain.
struct hashes hashes_in(const uint32_t *hash_table) {
  const struct hash_header *header = (const void *)hash_table;
  const uint32_t *buckets = (const void *)(header->filter + header->filter_words);
  uint32_t before_first = UINT32_MAX;
  uint32_t last = 0;
  for (uint32_t i = 0; i < header->bucket_count; i++) {
    before_first = buckets[i] - 1 < before_first ? buckets[i] - 1 : before_first;
    last = buckets[i] > last ? buckets[i] : last;
  }
  if (!last)
    return (struct hashes){0};
  const uint32_t *chains = buckets + header->bucket_count - header->first_symbol;
  while (!(chains[last] & 1))
    last++;
  return (struct hashes){chains + before_first + 1, last - before_first};
}

uint32_t hash_of_name(const char *name) {
  uint32_t hash = 5381;
  for (; *name; name++)
    hash = hash * 33 + (unsigned char)*name;
  return hash;
}
