#include "coordinator/manifest/globs.h"

#include <string.h>

#include "common/base/texts.h"

// Passes over the wildcard or escape at `glob`. One that is hard to delimit takes all the rest.
static const char *past_special(const char *glob) {
  if (*glob != '[')
    return glob + (*glob == '\\' && glob[1] ? 2 : 1);
  const char *first = glob + (glob[1] == '!' || glob[1] == '^' ? 2 : 1);
  const char *end = first + (*first == ']');
  end += strcspn(end, "[\\]");
  return *end == ']' ? end + 1 : strchr(end, '\0');
}

static void add_stretches(const char *glob, uint32_t number, struct arena *arena, glob_index *all) {
  while (*glob) {
    size_t length = strcspn(glob, "*?[\\");
    if (length)
      vector_push(arena, all, {arena_format(arena, "%.*s", (int)length, glob), number});
    glob = length ? glob + length : past_special(glob);
  }
}

glob_index glob_index_build(const text_vector *globs, struct arena *arena) {
  glob_index all = {0};
  glob_index index = {0};
  for (uint32_t i = 0; i < globs->count; i++) {
    add_stretches(globs->items[i], i, arena, &all);
    vector_push(arena, &index, {"", i});
  }
  vector_sort_by_text(&all);
  size_t *sharers = arena_new_array(arena, size_t, globs->count); // Of the stretch chosen so far.
  for (size_t first = 0, end = 0; first < all.count; first = end) {
    while (end < all.count && !strcmp(all.items[first].stretch, all.items[end].stretch))
      end++;
    for (size_t i = first; i < end; i++) {
      uint32_t number = all.items[i].number;
      if (sharers[number] && sharers[number] <= end - first)
        continue;
      sharers[number] = end - first;
      index.items[number] = all.items[i];
    }
  }
  vector_sort_by_text(&index);
  return index;
}

// Of entries that agree before `depth`, the first whose byte there is at least `byte`.
static size_t first_from(const glob_index *index, size_t low, size_t high, size_t depth,
                         unsigned byte) {
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if ((unsigned char)index->items[middle].stretch[depth] < byte)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// The sorted stretches serve as a trie, in which `text` is followed from the entry at `low` on.
static void find_prefixes(const glob_index *index, size_t low, const char *text,
                          struct arena *arena, index_vector *candidates) {
  size_t high = index->count;
  for (size_t depth = 0; text[depth] && low < high; depth++) {
    low = first_from(index, low, high, depth, (unsigned char)text[depth]);
    high = first_from(index, low, high, depth, (unsigned char)text[depth] + 1U);
    for (; low < high && !index->items[low].stretch[depth + 1]; low++)
      vector_push(arena, candidates, index->items[low].number);
  }
}

void glob_index_find(const glob_index *index, const char *name, struct arena *arena,
                     index_vector *candidates) {
  size_t bare = 0;
  for (; bare < index->count && !*index->items[bare].stretch; bare++)
    vector_push(arena, candidates, index->items[bare].number);
  for (; *name; name++)
    find_prefixes(index, bare, name, arena, candidates);
}
