// Each step goes over the whole batch, and asks for the lines that the next step reads.
#include "worker/runtime/index/index.h"

enum {
  BATCH_SIZE = 32,
  USUAL_NAME_SIZE = 48,
  FILTER_WORD_BITS = 64,
  BINDING_SHIFT = 4,
  VISIBILITY_MASK = 3,
};

struct lookup {
  const struct indexed_object *object; // At first the referrer, and then the first candidate.
  uint32_t symbol;                     // In that object.
  uint32_t hash;
};

// gcc drops calls of a function that does nothing but prefetch.
#define HINT static inline __attribute__((always_inline))

HINT void fetch_symbol(const struct lookup *lookup) {
  const struct symbols *symbols = &lookup->object->symbols;
  __builtin_prefetch(&symbols->items[lookup->symbol].name);
  __builtin_prefetch(&symbols->items[lookup->symbol].size);
  __builtin_prefetch(&chains_of(lookup->object->hash_table)[lookup->symbol]);
  if (symbols->versions)
    __builtin_prefetch(&symbols->versions[lookup->symbol]);
}

static const char *name_of(const struct lookup *lookup) {
  const struct symbols *symbols = &lookup->object->symbols;
  return symbols->names + symbols->items[lookup->symbol].name;
}

HINT void fetch_names(const struct lookup *batch, size_t count) {
  for (const struct lookup *lookup = batch; lookup < batch + count; lookup++) {
    __builtin_prefetch(name_of(lookup));
    __builtin_prefetch(name_of(lookup) + USUAL_NAME_SIZE);
  }
}

// The loader looks a symbol up once for a run of relocations.
static size_t take_relocations(volatile struct fetcher *fetcher,
                               const struct indexed_object *object, struct lookup *batch) {
  size_t count = 0;
  size_t next = fetcher->next;
  uint32_t previous = 0;
  for (; count < BATCH_SIZE && next < object->data.count + object->calls.count; next++) {
    const struct relocation *relocation = next < object->data.count
                                              ? &object->data.items[next]
                                              : &object->calls.items[next - object->data.count];
    if (!relocation->type || !relocation->symbol || relocation->symbol == previous)
      continue;
    previous = relocation->symbol;
    batch[count] = (struct lookup){object, previous, 0};
    fetch_symbol(&batch[count++]);
  }
  fetcher->next = next;
  return count;
}

// It looks up neither local symbols nor hidden ones.
static const struct symbol *last_searched(const struct lookup *batch, size_t count) {
  while (count--) {
    const struct symbol *symbol = &batch[count].object->symbols.items[batch[count].symbol];
    if (symbol->info >> BINDING_SHIFT && !(symbol->other & VISIBILITY_MASK))
      return symbol;
  }
  return NULL;
}

// The chains have the hashes of the object's own symbols. Their lowest bit may be wrong, but that
// only gives the next bucket, whose chain lies beside the right one.
static void fetch_slots(const struct index *index, struct lookup *batch, size_t count) {
  for (struct lookup *lookup = batch; lookup < batch + count; lookup++) {
    const struct indexed_object *object = lookup->object;
    lookup->hash = lookup->symbol - object->hashed.first < object->hashed.count
                       ? chains_of(object->hash_table)[lookup->symbol]
                       : hash_of_name(name_of(lookup));
    __builtin_prefetch(&index->ranks[slots_of(index->lines, lookup->hash).one]);
  }
}

static const uint32_t *bucket_of(const struct hash_table *table, uint32_t hash) {
  return &buckets_of(table)[hash % table->bucket_count];
}

// Keeps the look-ups that leave the referrer, since the rest of the others is fetched already.
static size_t fetch_buckets(const struct index *index, struct lookup *batch, size_t count) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    uint32_t hash = batch[i].hash;
    const struct indexed_object *candidate = &index->objects[first_candidate(index, hash)];
    const struct hash_table *table = candidate->hash_table;
    if (!table->bucket_count)
      continue;
    __builtin_prefetch(&table->filter[hash / FILTER_WORD_BITS & (table->filter_words - 1)]);
    __builtin_prefetch(bucket_of(table, hash));
    bool leaves = candidate != batch[i].object;
    batch[kept] = (struct lookup){candidate, 0, hash};
    kept += leaves;
  }
  return kept;
}

static void fetch_definitions(struct lookup *batch, size_t count) {
  for (struct lookup *lookup = batch; lookup < batch + count; lookup++) {
    lookup->symbol = *bucket_of(lookup->object->hash_table, lookup->hash);
    fetch_symbol(lookup);
  }
  for (struct lookup *lookup = batch; lookup < batch + count; lookup++) {
    const uint32_t *chains = chains_of(lookup->object->hash_table);
    while (lookup->symbol && (chains[lookup->symbol] ^ lookup->hash) >> 1 &&
           !(chains[lookup->symbol] & 1))
      lookup->symbol++;
    fetch_symbol(lookup);
  }
  fetch_names(batch, count);
}

static void turn_to(struct index *index, const void *referrer) {
  const struct indexed_object *found = NULL;
  for (uint32_t i = 0; !found && i <= index->last; i++)
    found = index->objects[i].object == referrer ? &index->objects[i] : NULL;
  index->fetcher.referrer = referrer;
  index->fetcher.object = found;
  index->fetcher.next = 0;
}

// The program, which leads the index, is the last object to be relocated, but for the loader.
void fetch_ahead(struct index *index, const void *referrer) {
  volatile struct fetcher *fetcher = &index->fetcher;
  const struct indexed_object *program = &index->objects[0];
  if (referrer != fetcher->referrer)
    turn_to(index, referrer);
  const struct indexed_object *object = fetcher->object;
  if (!object)
    return;
  struct lookup batch[BATCH_SIZE];
  size_t count = take_relocations(fetcher, object, batch);
  fetch_names(batch, count);
  const struct symbol *last = fetcher->last_reference = last_searched(batch, count);
  if (object == program && (count < BATCH_SIZE || !last))
    fetcher->is_finished = true;
  fetch_slots(index, batch, count);
  fetch_definitions(batch, fetch_buckets(index, batch, count));
}
