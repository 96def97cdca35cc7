#include "coordinator/profile/recording/old_code.h"

#include "common/unwind/frames.h"

static bool list_functions(struct old_code *code, struct arena *arena, struct error *error) {
  struct frames frames;
  if (!frames_read(code->output, arena, &frames, error))
    return false;
  vector_each (fde, &frames.fdes)
    vector_push(arena, &code->functions, {fde->address, fde->size});
  vector_each (function, &code->map.functions)
    if (!frames_find(&frames, function->original))
      vector_push(arena, &code->functions, {function->original, function->original_size});
  vector_sort(&code->functions);
  return true;
}

bool old_code_read(const struct image *output, struct arena *arena, struct old_code *code,
                   struct error *error) {
  *code = (struct old_code){.output = output};
  if (!address_map_read(output, arena, &code->map, error))
    return false;
  code->overwritten = arena_new_array(arena, const uint8_t *, code->map.patches.count);
  struct cursor cursor = cursor_over(code->map.overwritten, ADDRESS_MAP_SECTION);
  for (size_t i = 0; i < code->map.patches.count; i++)
    if (code->map.patches.items[i].kind == PATCH_ENTRY)
      code->overwritten[i] = cursor_bytes(&cursor, code->map.patches.items[i].size).data;
  return cursor_check(&cursor, error) && list_functions(code, arena, error);
}

static bool is_patch_in(const struct old_code *code, size_t patch, struct outline_range function) {
  return patch < code->map.patches.count &&
         code->map.patches.items[patch].address - function.address < function.size;
}

bool old_code_is_whole(const struct old_code *code, struct outline_range function) {
  for (size_t i = vector_lower_bound(&code->map.patches, function.address);
       is_patch_in(code, i, function); i++)
    if (code->map.patches.items[i].kind == PATCH_TRAP)
      return false;
  return function.size <= image_bytes_at(code->output, function.address).size;
}

void old_code_append(const struct old_code *code, struct outline_range function,
                     struct buffer *out) {
  size_t start = out->size;
  buffer_append(out, image_bytes_at(code->output, function.address).data, function.size);
  for (size_t i = vector_lower_bound(&code->map.patches, function.address);
       is_patch_in(code, i, function); i++) {
    const struct mapped_patch *patch = &code->map.patches.items[i];
    uint64_t offset = patch->address - function.address;
    // A patch may reach into the padding after its function.
    if (code->overwritten[i])
      memcpy(out->data + start + offset, code->overwritten[i],
             min_u64(patch->size, function.size - offset));
  }
}

uint64_t old_code_named_at(const struct old_code *code, uint64_t function) {
  const struct mapped_function *copy = vector_find(&code->map.functions, function);
  struct mapped_piece hot = copy ? piece_past_gate(copy) : (struct mapped_piece){0};
  return hot.size ? hot.address : function;
}
