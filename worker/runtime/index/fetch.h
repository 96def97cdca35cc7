// A look-up waits for some nine lines of memory, one after another: the symbol, its version and its
// name, the index, and then the filter, bucket, chain, symbol and name in the object that has it.
// But the relocations tell which look-ups come next. So while the loader relocates the objects that
// the program starts with, this has the processor fetch those lines for many look-ups at once.
//
// It decides nothing, and reads only the tables of indexed objects, which stay for good.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct index;

// It rests once the program is relocated, which is before any thread starts. Any mix of old and new
// values would do no harm, though.
struct fetcher {
  const void *referrer;                // The object whose look-ups came last.
  const struct indexed_object *object; // The same, or NULL if the index does not cover it.
  size_t next;                         // The first of its relocations that is yet to be fetched.
  const struct symbol *last_reference; // The symbol whose look-up uses up what is fetched.
  bool is_finished;
};

// The two arguments of the search are only compared, so they need not be what they are taken for.
static inline bool fetch_is_due(const volatile struct fetcher *fetcher, const void *referrer,
                                const void *reference) {
  return !fetcher->is_finished &&
         (referrer != fetcher->referrer || reference == fetcher->last_reference);
}

void fetch_ahead(struct index *index, const void *referrer);
