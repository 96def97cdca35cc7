#include "worker/debug/translation.h"

#include "common/base/numbers.h"
#include "worker/ir/target.h"

enum {
  LONGEST_INSTRUCTION = 15,
};

struct indexed_stand_in {
  uint64_t reach; // The highest original end of this and all earlier ones.
  struct stand_in stand_in;
};

static uint64_t original_end(const struct stand_in *stand_in) {
  return stand_in->original +
         (stand_in->is_copy ? stand_in->size : max_u64(stand_in->call_size, 1));
}

// A jump to another function has no place of its own in this one, so it joins what precedes it.
static struct stand_in stand_in_of(const struct mapped_function *function, const struct run *run,
                                   uint64_t previous) {
  struct stand_in stand_in = {.address = run->address,
                              .original = run->inlined_at ? run->inlined_at : run->original,
                              .size = run->size,
                              .is_copy = run->kind == RUN_COPY && !run->inlined_at,
                              .is_instruction = run_kind_infos[run->kind].is_instruction,
                              .is_inlined = run->inlined_at != 0};
  if (!stand_in.is_instruction && stand_in.original - function->original >= function->original_size)
    stand_in.original = previous;
  return stand_in;
}

static struct instruction decode_at(const struct image *image, uint64_t address) {
  struct instruction instruction = {.kind = KIND_INVALID};
  struct bytes code = image_bytes_at(image, address);
  if (code.size)
    target_for(image->header.e_machine)->decode(code, address, &instruction);
  return instruction;
}

// Any jump may be a tail call.
uint8_t relative_call_size(const struct image *image, uint64_t address) {
  struct instruction call = decode_at(image, address);
  bool is_indirect = call.kind == KIND_INDIRECT_CALL || call.kind == KIND_INDIRECT_JUMP;
  bool is_relative =
      call.kind == KIND_CALL || call.kind == KIND_JUMP || (is_indirect && call.use == USE_MEMORY);
  return is_relative ? call.size : 0;
}

uint8_t preparation_size(const struct image *image, uint64_t address) {
  const struct target *target = target_for(image->header.e_machine);
  struct instruction instruction = decode_at(image, address);
  bool may_prepare =
      instruction.kind != KIND_INVALID &&
      (!target->may_prepare_call || target->may_prepare_call(image_bytes_at(image, address).data));
  return may_prepare ? instruction.size : 0;
}

static bool add_function(struct translation *translation, const struct mapped_function *function,
                         struct arena *arena, run_vector *runs, struct error *error) {
  uint64_t gated_stub = 0;
  for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++) {
    runs->count = 0;
    if (!runs_decode(function, piece, arena, runs, error))
      return false;
    uint64_t previous = function->original;
    vector_each (run, runs) {
      // A gate, and what it undoes after a miss, see the state in which the function is entered.
      gated_stub = is_gate(function, run) ? run->original : gated_stub;
      bool serves_gate = run->original == gated_stub && run->kind != RUN_JUMP;
      struct stand_in stand_in =
          stand_in_of(function, run, serves_gate ? function->original : previous);
      if (stand_in.is_instruction && !stand_in.is_copy && !stand_in.is_inlined)
        stand_in.call_size = relative_call_size(translation->image, stand_in.original);
      vector_push(arena, &translation->stand_ins, (struct indexed_stand_in){.stand_in = stand_in});
      previous = original_end(&stand_in) - 1;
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
  vector_sort_by(&translation->stand_ins, stand_in.original);
  uint64_t reach = 0;
  vector_each (indexed, &translation->stand_ins) {
    indexed->reach = reach = max_u64(reach, original_end(&indexed->stand_in));
  }
  return true;
}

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

uint64_t translation_first(const struct translation *translation, struct range range) {
  struct stand_in stand_in;
  for (size_t index = NO_INDEX; next_within(translation, range, &index, &stand_in);)
    if (stand_in.is_instruction)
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
