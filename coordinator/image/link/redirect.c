// Leads the input's own code to the copies. Every change is listed in the address map. Only jumps
// and calls change, so that no address which the program can see does.
#include "coordinator/image/link/linker.h"

enum {
  MOST_RESIDENT_TEXT = 4 << 20,
};

void patch_bytes(struct linker *linker, const struct copy *copy, enum patch_kind kind,
                 uint64_t address, struct bytes bytes) {
  output_patch(linker->output, address, bytes);
  vector_push(linker->arena, &linker->linked->map.patches,
              {address, copy ? copy->original : SERVES_INDEX, (uint32_t)bytes.size, kind});
}

static uint64_t address_of(const struct copy *copy, const struct entry *entry) {
  return copy->addresses[entry->piece] + entry->offset;
}

static void patch_entry(struct linker *linker, struct copy *copy, const struct entry *entry,
                        struct buffer *overwritten) {
  struct bytes original = image_bytes_at(linker->job->image, entry->address);
  uint8_t jump[LONGEST_PATCH];
  size_t size = linker->target->patch_entry(original.data, entry->address,
                                            min_u64(entry->room, original.size),
                                            address_of(copy, entry), jump);
  if (size)
    patch_bytes(linker, copy, PATCH_ENTRY, entry->address, (struct bytes){jump, size});
  buffer_append(overwritten, original.data, size);
  if (entry->address == copy->original)
    copy->patched_bytes = (uint32_t)size;
}

// Copies and their entries go by address, as the patches will.
static void patch_entries(struct linker *linker) {
  struct buffer overwritten = {.arena = linker->arena};
  uint64_t forgotten_up_to = 0;
  vector_each (copy, &linker->copies) {
    vector_each (entry, &copy->fragment->entries)
      if (entry->room)
        patch_entry(linker, copy, entry, &overwritten);
    if (copy->original - forgotten_up_to > MOST_RESIDENT_TEXT) {
      file_forget_pages(&linker->job->image->file);
      forgotten_up_to = copy->original;
    }
  }
  linker->linked->map.overwritten = buffer_bytes(&overwritten);
}

static void retarget_call(struct linker *linker, uint64_t source, uint64_t target) {
  const struct moved_entry *entry = find_entry(linker, target);
  uint8_t instruction[LONGEST_PATCH];
  size_t size = entry ? linker->target->patch_call(image_bytes_at(linker->job->image, source).data,
                                                   source, entry->address, instruction)
                      : 0;
  if (size)
    patch_bytes(linker, entry->copy, PATCH_CALL, source, (struct bytes){instruction, size});
}

static void retarget_calls(struct linker *linker) {
  vector_each (call, linker->job->old_calls)
    retarget_call(linker, call->source, call->target);
  vector_each (copy, &linker->copies)
    vector_each (call, &copy->fragment->old_calls)
      retarget_call(linker, call->source, call->target);
}

// By whole pages, since the instruction may form only the page. The patch serves every copy.
static void raise_extent(struct linker *linker, const struct reference *extent) {
  uint64_t end = max_u64(extent->target, linker->end_of_code);
  uint8_t instruction[LONGEST_PATCH];
  size_t size = linker->target->patch_address(
      image_bytes_at(linker->job->image, extent->source).data, extent->source,
      extent->target + align_up(end - extent->target, SMALLEST_PAGE), instruction);
  if (size)
    patch_bytes(linker, linker->index ? NULL : linker->copies.items, PATCH_EXTENT, extent->source,
                (struct bytes){instruction, size});
  else if (linker->copies.count)
    linker->copies.items->is_out_of_reach = true;
}

void patch_input(struct linker *linker) {
  patch_entries(linker);
  if (switch_on(linker->job->recipe, SWITCH_TRAP_OLD_CODE))
    trap_old_code(linker);
  retarget_calls(linker);
  if (linker->index) {
    patch_searches(linker);
    patch_questions(linker);
  }
  vector_each (reference, linker->job->references)
    if (reference->kind == REFERENCE_EXTENT)
      raise_extent(linker, reference);
  vector_sort(&linker->linked->map.patches);
}
