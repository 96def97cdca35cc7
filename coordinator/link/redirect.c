// Leads the input's own code and data to the copies. Every change is listed in the address map.
#include "coordinator/link/linker.h"

static void patch(struct linker *linker, const struct copy *copy, enum patch_kind kind,
                  uint64_t address, struct bytes bytes) {
  container_patch(linker->container, address, bytes);
  vector_push(linker->arena, &linker->linked->map.patches,
              {address, copy->original, (uint32_t)bytes.size, kind});
}

static void patch_entry(struct linker *linker, const struct copy *copy, const struct entry *entry,
                        uint64_t moved) {
  struct bytes original = image_bytes_at(linker->job->image, entry->address);
  uint8_t jump[LONGEST_PATCH];
  size_t size = linker->target->patch_entry(original.data, entry->address,
                                            min_u64(entry->room, original.size), moved, jump);
  if (size)
    patch(linker, copy, PATCH_ENTRY, entry->address, (struct bytes){jump, size});
}

static void redirect_pointers(struct linker *linker, const struct copy *copy,
                              const struct entry *entry, uint64_t moved) {
  reference_vector references;
  vector_slice(&references, linker->job->references, entry->address, entry->address + 1);
  vector_each (reference, &references)
    if (reference->kind == REFERENCE_POINTER)
      patch(linker, copy, PATCH_POINTER, reference->source,
            (struct bytes){(uint8_t *)&moved, sizeof moved});
}

void patch_input(struct linker *linker) {
  vector_each (copy, &linker->copies) {
    vector_each (entry, &copy->fragment->entries) {
      uint64_t moved = copy->addresses[entry->piece] + entry->offset;
      if (entry->flags & ENTRY_PATCH)
        patch_entry(linker, copy, entry, moved);
      if (entry->flags & ENTRY_REDIRECT)
        redirect_pointers(linker, copy, entry, moved);
    }
  }
  vector_sort(&linker->linked->map.patches);
}
