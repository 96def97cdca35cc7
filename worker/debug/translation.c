#include "worker/debug/translation.h"

#include "common/base/numbers.h"

enum {
  LONGEST_INSTRUCTION = 15,
};

bool translation_touches(const struct translation *translation, struct range range) {
  if (range.start < translation->first_code || range.end < range.start)
    return false;
  const struct mapped_function *last =
      vector_floor(&translation->map->functions, max_u64(range.end, range.start + 1) - 1);
  return last && last->original + last->original_size > range.start;
}

// Debuggers look a caller's variables up at the last byte of its call. So gcc ends one byte early
// the locations that the callee destroys, and that byte must stay apart from the rest.
static void cut_call(struct stand_in *call, struct range part) {
  bool has_first = part.start == call->original;
  bool has_last = part.end == original_end(call);
  if (has_first) {
    call->size -= !has_last;
    return;
  }
  *call = (struct stand_in){.address = call->address + call->size - 1,
                            .original = original_end(call) - 1,
                            .size = has_last};
}

// Steps through the stand-ins for a part of `range`, by original address.
// Start with `*index` at NO_INDEX.
static bool next_within(const struct translation *translation, struct range range, size_t *index,
                        struct stand_in *cut) {
  if (range.start < translation->first_code || range.end <= range.start)
    return false;
  if (*index == NO_INDEX)
    *index = vector_lower_bound(&translation->stand_ins, range.start + 1);
  while (*index < translation->stand_ins.count) {
    *cut = translation->stand_ins.items[(*index)++].stand_in;
    uint64_t start = max_u64(cut->original, range.start);
    uint64_t end = min_u64(original_end(cut), range.end);
    if (cut->original >= range.end)
      return false;
    if (start >= end)
      continue;
    cut->follows_guess &= start == cut->original;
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
                      struct arena *arena, stand_in_vector *found) {
  found->count = 0;
  struct stand_in stand_in;
  for (size_t index = NO_INDEX; next_within(translation, range, &index, &stand_in);)
    vector_push(arena, found, stand_in);
  vector_sort(found);
}

void ranges_of_stand_ins(const stand_in_vector *stand_ins, struct arena *arena,
                         range_vector *ranges) {
  size_t first = ranges->count;
  vector_each (stand_in, stand_ins) {
    if (ranges->count > first && vector_last(ranges)->end == stand_in->address)
      vector_last(ranges)->end += stand_in->size;
    else
      vector_push(arena, ranges,
                  (struct range){stand_in->address, stand_in->address + stand_in->size});
  }
}

range_vector ranges_cut_at_landings(const struct translation *translation,
                                    const range_vector *ranges, struct arena *arena) {
  range_vector parts = {0};
  vector_each (range, ranges) {
    address_vector inside;
    vector_slice(&inside, &translation->landings, range->start + 1, range->end);
    vector_push(arena, &parts, *range);
    vector_each (landing, &inside) {
      vector_last(&parts)->end = *landing;
      vector_push(arena, &parts, (struct range){*landing, range->end});
    }
  }
  return parts;
}

uint64_t translation_first(const struct translation *translation, struct range range) {
  struct stand_in stand_in;
  for (size_t index = NO_INDEX; next_within(translation, range, &index, &stand_in);)
    if (stand_in.is_instruction && !stand_in.follows_guess)
      return stand_in.address;
  return 0;
}

uint64_t translation_entry(const struct translation *translation, struct range range) {
  const struct mapped_function *function = vector_find(&translation->map->functions, range.start);
  if (function && function->pieces[PIECE_HOT].size) {
    // The copy of a fragment, such as a compiler's cold part, may start with any of its blocks.
    struct stand_in stand_in;
    struct range start = {range.start, range.start + 1};
    for (size_t index = NO_INDEX; next_within(translation, start, &index, &stand_in);)
      if (stand_in.address == piece_past_gate(function).address)
        return stand_in.address;
  }
  return translation_first(translation, range);
}

uint64_t translation_return(const struct translation *translation, uint64_t original) {
  // The map does not give the old length of a changed instruction, so take the last that starts.
  struct range before = {max_u64(original - LONGEST_INSTRUCTION, translation->first_code),
                         original};
  struct stand_in stand_in, last = {0};
  for (size_t index = NO_INDEX; next_within(translation, before, &index, &stand_in);) {
    bool continues =
        stand_in.original == last.original && stand_in.address == last.address + last.size;
    if (stand_in.is_instruction && (original_end(&stand_in) > original_end(&last) || continues))
      last = stand_in;
  }
  // Anything else is an earlier instruction: the jump of a tail call can be left out.
  if (!last.size || last.is_inlined || (!last.is_copy && !last.call_size) ||
      original_end(&last) != original)
    return 0;
  return last.address + last.size;
}
