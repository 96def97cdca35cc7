#include "coordinator/image/output/patches.h"

#include "common/base/numbers.h"

enum {
  WINDOW_SIZE = 64 << 10,
  // Patches nearer than this share one read and one write.
  LARGEST_GAP = 8 << 10,
  LARGEST_PATCH = 4 << 10,
};

void patches_add(struct patches *patches, uint64_t offset, struct bytes bytes) {
  for (size_t done = 0; done < bytes.size; done += LARGEST_PATCH) {
    uint32_t size = (uint32_t)min_u64(bytes.size - done, LARGEST_PATCH);
    vector_push(patches->contents.arena, &patches->list,
                (struct patch){offset + done, size, (uint32_t)patches->contents.size});
    buffer_append(&patches->contents, bytes.data + done, size);
  }
}

// How many patches from `first` on fit one window, which ends at `*end`.
static size_t gather(const struct patch *first, size_t count, uint64_t *end) {
  size_t taken = 0;
  for (*end = first->offset; taken < count; taken++) {
    const struct patch *patch = &first[taken];
    if (patch->offset > *end + LARGEST_GAP ||
        patch->offset + patch->size - first->offset > WINDOW_SIZE)
      break;
    *end = max_u64(*end, patch->offset + patch->size);
  }
  return taken;
}

bool patch_copy(const struct patches *patches, int input, uint64_t from, uint64_t size, int output,
                uint64_t to, struct error *error) {
  uint8_t window[WINDOW_SIZE];
  size_t last = vector_lower_bound(&patches->list, from + size);
  for (size_t next = vector_lower_bound(&patches->list, from); next < last;) {
    const struct patch *first = &patches->list.items[next];
    uint64_t end;
    size_t count = gather(first, last - next, &end);
    struct bytes changed = {window, min_u64(end, from + size) - first->offset};
    if (!read_exactly(input, first->offset, window, changed.size, error))
      return false;
    for (const struct patch *patch = first; patch < first + count; patch++)
      memcpy(window + (patch->offset - first->offset), patches->contents.data + patch->content,
             patch->size);
    if (!file_write_at(output, to + (first->offset - from), changed, error))
      return false;
    next += count;
  }
  return true;
}
