// Lists of texts, and vectors whose items have a text for their first member and key. The order is
// bytewise, whatever the locale.
#pragma once

#include "common/base/bytes.h"
#include "common/base/vector.h"

void sort_by_text(void *items, size_t count, size_t size);
void *item_with_text(const void *items, size_t count, size_t size, const char *text);
#define vector_sort_by_text(vector)                                                                \
  sort_by_text((vector)->items, (vector)->count, vector_item_size(vector))
// An item of a sorted vector, or NULL.
#define vector_find_text(vector, text)                                                             \
  item_with_text((vector)->items, (vector)->count, vector_item_size(vector), (text))

// Drops repeats too.
void texts_sort(text_vector *texts);
bool texts_contain(const text_vector *sorted, const char *text);
// At most the first `most` of them, with `separator` in between.
const char *texts_join(struct arena *arena, const text_vector *texts, size_t most,
                       const char *separator);

// Without its terminating zero.
void buffer_print(struct buffer *buffer, const char *text);
