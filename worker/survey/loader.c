// glibc's loader takes the extent of every other image from its program headers, but its own from
// `_end`, so a copy in it belongs to no image. The process's unwinder then finds no FDE for it:
// backtraces and exceptions from constructors and callbacks would stop at the loader's frames.
//
// Before 2.28 it also refuses some services to callers that lie above its `_etext`.
//
// So linking raises those addresses in the function that records them. Where that function is not
// recognized, no return address may lead to a copy.
#include "worker/survey/parts.h"

#include <string.h>

enum {
  // The two ends are recorded one after the other. The end of the code is often the start of
  // .rodata too, which the same function may form for another purpose.
  LONGEST_RECORDING = 96,
};

static bool checks_callers(const struct image *image) {
  static const char message[] = "invalid caller";
  const struct section *section = image_section_named(image, ".rodata");
  return section && section->bytes.size &&
         memmem(section->bytes.data, section->bytes.size, message, sizeof message);
}

// The instructions of a function that form one address.
struct forming {
  unsigned count;
  struct instruction last;
};

// What one function of the loader does.
struct habits {
  bool makes_calls;
  bool forms_start; // Of the image.
  struct forming end;
  struct forming end_of_code;
};

// The end of the code counts only if it is formed near `recording`.
static struct habits habits_of(const struct input *input, const struct region *region,
                               uint64_t recording) {
  const uint8_t *start = input_code_from(input, region->address).data;
  struct habits habits = {0};
  struct instruction instruction;
  for (size_t offset = 0; offset < region->size; offset += instruction.size) {
    struct bytes code = {start + offset, region->size - offset};
    input->target->decode(code, region->address + offset, &instruction);
    habits.makes_calls |= is_call(&instruction);
    if (instruction.use != USE_ADDRESS && instruction.use != USE_PAGE)
      continue;
    habits.forms_start |= !instruction.target;
    bool is_patchable =
        instruction.use == USE_PAGE || instruction.size == input->target->patchable_address_size;
    if (!is_patchable)
      continue;
    uint64_t formed = instruction.use == USE_PAGE ? input->target->complete_page(code, &instruction)
                                                  : instruction.target;
    if (formed == input->image.loaded_end)
      habits.end = (struct forming){habits.end.count + 1, instruction};
    else if (formed == input->code_start + input->code_span &&
             instruction.address - recording + LONGEST_RECORDING <= 2 * (uint64_t)LONGEST_RECORDING)
      habits.end_of_code = (struct forming){habits.end_of_code.count + 1, instruction};
  }
  return habits;
}

static void note_raised(struct arena *arena, const struct forming *forming,
                        struct survey_reply *reply) {
  vector_push(arena, &reply->references,
              {forming->last.target, forming->last.address, REFERENCE_EXTENT});
}

// The loader's heap and its use of brk() go by `_end` too, but only the extent has a start as well.
static bool note_extent(const struct input *input, struct arena *arena,
                        struct survey_reply *reply) {
  struct region *recorder = NULL;
  struct habits found = {0};
  vector_each (region, &reply->regions) {
    struct habits habits = habits_of(input, region, 0);
    if (!habits.forms_start || !habits.end.count)
      continue;
    if (recorder || habits.end.count > 1)
      return false;
    recorder = region;
    found = habits_of(input, region, habits.end.last.address);
  }
  bool needs_end_of_code = checks_callers(&input->image);
  if (!recorder || (needs_end_of_code && found.end_of_code.count != 1))
    return false;
  if (!recorder->skip)
    recorder->skip = SKIP_LOADER_FRAME;
  note_raised(arena, &found.end, reply);
  if (needs_end_of_code)
    note_raised(arena, &found.end_of_code, reply);
  return true;
}

void restrict_glibc_loader(const struct input *input, const symbol_vector *exported,
                           struct arena *arena, struct survey_reply *reply) {
  if (!is_glibc_loader(exported) || note_extent(input, arena, reply))
    return;
  vector_each (region, &reply->regions)
    if (!region->skip && habits_of(input, region, 0).makes_calls)
      region->skip = SKIP_LOADER_FRAME;
}
