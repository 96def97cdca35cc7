#include "common/base/texts.h"

#include <stdlib.h>

static int compare_texts(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sort_by_text(void *items, size_t count, size_t size) {
  if (count)
    qsort(items, count, size, compare_texts);
}

void *item_with_text(const void *items, size_t count, size_t size, const char *text) {
  return count ? bsearch(&text, items, count, size, compare_texts) : NULL;
}

void texts_sort(text_vector *texts) {
  vector_sort_by_text(texts);
  size_t kept = 0;
  vector_each (text, texts)
    if (!kept || strcmp(*text, texts->items[kept - 1]) != 0)
      texts->items[kept++] = *text;
  texts->count = kept;
}

bool texts_contain(const text_vector *sorted, const char *text) {
  return vector_find_text(sorted, text);
}

const char *texts_join(struct arena *arena, const text_vector *texts, size_t most,
                       const char *separator) {
  const char *joined = "";
  for (size_t i = 0; i < texts->count && i < most; i++)
    joined = arena_format(arena, "%s%s%s", joined, i ? separator : "", texts->items[i]);
  return joined;
}

void buffer_print(struct buffer *buffer, const char *text) {
  buffer_append(buffer, text, strlen(text));
}
