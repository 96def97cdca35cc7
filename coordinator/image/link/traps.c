// For testing bfarm itself: old code that control can no longer reach is filled with traps. A run
// that still succeeds shows that no way back into it was overlooked.
#include "coordinator/image/link/linker.h"

static void keep(struct linker *linker, bool *is_alive, index_vector *alive, uint32_t copy) {
  if (copy != NO_INDEX && !is_alive[copy]) {
    is_alive[copy] = true;
    vector_push(linker->arena, alive, copy);
  }
}

static void keep_what_copies_reach(struct linker *linker, bool *is_alive, index_vector *alive) {
  for (uint32_t i = 0; i < linker->copies.count; i++) {
    const struct fragment *fragment = linker->copies.items[i].fragment;
    if (fragment->needs_original)
      keep(linker, is_alive, alive, i);
    vector_each (fixup, &fragment->fixups)
      if (fixup->base == BASE_ORIGINAL ||
          (fixup->base == BASE_CODE && !find_entry(linker, fixup->target)))
        keep(linker, is_alive, alive, copy_at(linker, fixup->target));
  }
}

static bool *find_living_originals(struct linker *linker) {
  bool *is_alive = arena_new_array(linker->arena, bool, linker->copies.count);
  index_vector alive = {0};
  keep_what_copies_reach(linker, is_alive, &alive);
  reference_vector jumps = {0};
  vector_each (reference, linker->job->references) {
    if (reference->kind != REFERENCE_JUMP && reference->kind != REFERENCE_TABLE)
      continue;
    if (copy_at(linker, reference->source) == NO_INDEX)
      keep(linker, is_alive, &alive, copy_at(linker, reference->target));
    else
      vector_push(linker->arena, &jumps, {reference->source, reference->target, reference->kind});
  }
  vector_sort(&jumps); // Their ends are swapped, so that they go by source.
  for (size_t next = 0; next < alive.count; next++) {
    const struct copy *copy = &linker->copies.items[alive.items[next]];
    reference_vector outward;
    vector_slice(&outward, &jumps, copy->original, copy->original + copy->fragment->size);
    vector_each (jump, &outward)
      keep(linker, is_alive, &alive, copy_at(linker, jump->source));
  }
  return is_alive;
}

void trap_old_code(struct linker *linker) {
  const bool *is_alive = find_living_originals(linker);
  for (uint32_t i = 0; i < linker->copies.count; i++) {
    struct copy *copy = &linker->copies.items[i];
    if (is_alive[i] || !copy->patched_bytes || copy->patched_bytes >= copy->fragment->size)
      continue;
    size_t size = copy->fragment->size - copy->patched_bytes;
    uint8_t *traps = arena_new_array(linker->arena, uint8_t, size);
    linker->target->fill_with_traps(traps, size);
    patch_bytes(linker, copy, PATCH_TRAP, copy->original + copy->patched_bytes,
                (struct bytes){traps, size});
  }
}
