#include "coordinator/image/debug/translation.h"

#include "common/base/numbers.h"
#include "common/elf/machine.h"

enum {
  LONGEST_INSTRUCTION = 15,
};

struct indexed_stretch {
  uint64_t reach; // The highest original end of this and all earlier ones.
  struct stretch stretch;
};

static uint64_t original_end(const struct stretch *stretch) {
  return stretch->original + (stretch->is_copy ? stretch->size : max_u64(stretch->call_size, 1));
}

// A jump to another function has no place of its own in this one, so it joins what precedes it.
static struct stretch stretch_of(const struct mapped_function *function, const struct run *run,
                                 uint64_t previous) {
  struct stretch stretch = {.address = run->address,
                            .original = run->inlined_at ? run->inlined_at : run->original,
                            .size = run->size,
                            .is_copy = run->kind == RUN_COPY && !run->inlined_at,
                            .is_instruction = run_kind_infos[run->kind].is_instruction,
                            .is_inlined = run->inlined_at != 0};
  if (!stretch.is_instruction && stretch.original - function->original >= function->original_size)
    stretch.original = previous;
  return stretch;
}

static bool add_function(struct translation *translation, const struct mapped_function *function,
                         struct arena *arena, run_vector *runs, struct error *error) {
  const struct image *image = translation->image;
  for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++) {
    runs->count = 0;
    if (!runs_decode(function, piece, arena, runs, error))
      return false;
    uint64_t previous = function->original;
    vector_each (run, runs) {
      if (is_gate(function, run))
        continue;
      struct stretch stretch = stretch_of(function, run, previous);
      if (stretch.is_instruction && !stretch.is_copy && !stretch.is_inlined)
        stretch.call_size = machine_for(image->header.e_machine)
                                ->call_size(image_bytes_at(image, stretch.original));
      vector_push(arena, &translation->stretches, (struct indexed_stretch){.stretch = stretch});
      previous = original_end(&stretch) - 1;
    }
  }
  return true;
}

bool translation_build(const struct image *image, const struct address_map *map,
                       struct arena *arena, struct translation *translation, struct error *error) {
  *translation = (struct translation){.image = image, .map = map, .first_code = UINT64_MAX};
  vector_each (section, &image->sections) {
    if (section->header.sh_flags & SHF_EXECINSTR)
      translation->first_code = min_u64(translation->first_code, section->header.sh_addr);
  }
  run_vector runs = {0};
  vector_each (function, &map->functions) {
    if (!add_function(translation, function, arena, &runs, error))
      return false;
  }
  vector_sort_by(&translation->stretches, stretch.original);
  uint64_t reach = 0;
  vector_each (indexed, &translation->stretches) {
    indexed->reach = reach = max_u64(reach, original_end(&indexed->stretch));
  }
  return true;
}

bool translation_touches(const struct translation *translation, struct range range) {
  if (range.start < translation->first_code || range.end < range.start)
    return false;
  const struct address_map *map = translation->map;
  size_t after = vector_lower_bound(&map->functions, max_u64(range.end, range.start + 1));
  if (!after)
    return false;
  const struct mapped_function *last = &map->functions.items[after - 1];
  return last->original + last->original_size > range.start;
}

// Debuggers look a caller's variables up at the last byte of its call. So gcc ends one byte early
// the locations that the callee destroys, and that byte must stay apart from the rest.
static void cut_call(struct stretch *call, struct range part) {
  bool has_first = part.start == call->original;
  bool has_last = part.end == original_end(call);
  if (has_first) {
    call->size -= !has_last;
    return;
  }
  *call = (struct stretch){.address = call->address + call->size - 1,
                           .original = original_end(call) - 1,
                           .size = has_last};
}

// Steps through the stretches that stand for a part of `range`, by original address.
// Start with `*index` at NO_INDEX.
static bool next_within(const struct translation *translation, struct range range, size_t *index,
                        struct stretch *cut) {
  if (range.start < translation->first_code || range.end <= range.start)
    return false;
  if (*index == NO_INDEX)
    *index = vector_lower_bound(&translation->stretches, range.start + 1);
  while (*index < translation->stretches.count) {
    *cut = translation->stretches.items[(*index)++].stretch;
    uint64_t start = max_u64(cut->original, range.start);
    uint64_t end = min_u64(original_end(cut), range.end);
    if (cut->original >= range.end)
      return false;
    if (start >= end)
      continue;
    if (cut->is_copy) {
      cut->address += start - cut->original;
      cut->original = start;
      cut->size = (uint32_t)(end - start);
    }
    if (cut->call_size)
      cut_call(cut, (struct range){start, end});
    if (cut->size)
      return true;
  }
  return false;
}

void translation_find(const struct translation *translation, struct range range,
                      struct arena *arena, stretch_vector *found) {
  found->count = 0;
  struct stretch stretch;
  for (size_t index = NO_INDEX; next_within(translation, range, &index, &stretch);)
    vector_push(arena, found, stretch);
  vector_sort(found);
}

void ranges_of_stretches(const stretch_vector *stretches, struct arena *arena,
                         range_vector *ranges) {
  size_t first = ranges->count;
  vector_each (stretch, stretches) {
    if (ranges->count > first && vector_last(ranges)->end == stretch->address)
      vector_last(ranges)->end += stretch->size;
    else
      vector_push(arena, ranges,
                  (struct range){stretch->address, stretch->address + stretch->size});
  }
}

uint64_t translation_first(const struct translation *translation, struct range range) {
  struct stretch stretch;
  for (size_t index = NO_INDEX; next_within(translation, range, &index, &stretch);)
    if (stretch.is_instruction)
      return stretch.address;
  return 0;
}

uint64_t translation_entry(const struct translation *translation, struct range range) {
  const struct mapped_function *function = function_starting_at(translation->map, range.start);
  if (function && function->pieces[PIECE_HOT].size) {
    // The copy of a fragment, such as a compiler's cold part, may start with any of its blocks.
    struct stretch stretch;
    struct range start = {range.start, range.start + 1};
    for (size_t index = NO_INDEX; next_within(translation, start, &index, &stretch);)
      if (stretch.address == piece_past_gate(function).address)
        return stretch.address;
  }
  return translation_first(translation, range);
}

uint64_t translation_return(const struct translation *translation, uint64_t original) {
  // The map does not give the old length of a changed instruction, so take the last that starts.
  struct range before = {max_u64(original - LONGEST_INSTRUCTION, translation->first_code),
                         original};
  struct stretch stretch, last = {0};
  for (size_t index = NO_INDEX; next_within(translation, before, &index, &stretch);) {
    bool continues =
        stretch.original == last.original && stretch.address == last.address + last.size;
    if (stretch.is_instruction && (original_end(&stretch) > original_end(&last) || continues))
      last = stretch;
  }
  // Anything else is an earlier instruction: the jump of a tail call can be left out.
  if (!last.size || last.is_inlined || (!last.is_copy && !last.call_size) ||
      original_end(&last) != original)
    return 0;
  return last.address + last.size;
}
