// A function has one address, which programs compare. A call through the old one costs a jump, and
// a cache line and a page of old text. So pointers are aimed at the copy, but only if every one of
// them can be: relocations, dynamic symbols, and the instructions that form the address.
#include "worker/passes/passes.h"

#include "worker/ir/target.h"

enum {
  LARGEST_ALIGNMENT = 4096, // Loaders promise no more.
  LARGEST_TAG = 7,
};

// These transfer control, or can be rewritten.
#define MOVABLE                                                                                    \
  (REFERENCE_BIT(REFERENCE_CALL) | REFERENCE_BIT(REFERENCE_TAIL_CALL) |                            \
   REFERENCE_BIT(REFERENCE_JUMP) | REFERENCE_BIT(REFERENCE_SYMBOL) | VALUES)
#define VALUES                                                                                     \
  (REFERENCE_BIT(REFERENCE_ADDRESS) | REFERENCE_BIT(REFERENCE_POINTER) |                           \
   REFERENCE_BIT(REFERENCE_EXPORT))

// Control-flow integrity schemes and some runtimes keep data just before a function, and find it
// from a pointer to the function.
static bool has_prefix(const struct function *function) {
  const struct input *input = function->input;
  uint32_t index = region_at(&input->regions, function->address);
  uint64_t address = input_code_at(input, function->address)->start;
  if (index != NO_INDEX && index > 0) {
    const struct region *before = &input->regions.items[index - 1];
    // A prefix may have a symbol of its own, but never an FDE.
    bool described = frames_find(&input->frames, before->address);
    address = max_u64(address, before->address + (described ? before->size : 0));
  }
  while (address < function->address) {
    struct bytes code = {input_code_from(input, address).data, function->address - address};
    struct instruction filler;
    function->target->decode(code, address, &filler);
    if (filler.kind != KIND_NOP && filler.kind != KIND_TRAP)
      return true;
    address = end_of(&filler);
  }
  return false;
}

// The program may measure the distance between the start and another place in the function: a table
// of offsets from the start does, and so does a check that a pointer is one of a row of stubs.
static bool is_measured(const struct function *function) {
  vector_each (reference, &function->task->references) {
    bool from_inside = reference->source >= function->address && reference->source < function->end;
    // A tag in the low bits is added by the linker, and taken off by the program.
    uint64_t offset = reference->target - function->address;
    if (reference->kind == REFERENCE_FIXED && offset <= LARGEST_TAG)
      return true;
    if (reference->target == function->address
            ? reference->kind == REFERENCE_ADDRESS && from_inside
            : reference->target < function->end &&
                  REFERENCE_BIT(reference->kind) & (VALUES | REFERENCE_BIT(REFERENCE_SYMBOL)))
      return true;
  }
  return false;
}

static bool may_redirect(struct function *function) {
  // Tallies name their targets by original address.
  if (function->options->mode == MODE_INSTRUMENT &&
      switch_on(function->options, SWITCH_PROMOTE_CALLS))
    return false;
  return switch_on(function->options, SWITCH_REDIRECT_POINTERS) &&
         function->entries.items[0].ways & ENTERED_BY_CALL &&
         is_referenced(function, function->address, VALUES) &&
         !is_referenced(function, function->address, ~MOVABLE) &&
         function->instructions.items[0].kind != KIND_NOP && // It may be a patch site.
         !is_measured(function) && !has_prefix(function);
}

// A label whose code only pads or jumps may come to nothing in the copy. Interpreters look their
// operations up by label, so it must not take the address of the next one.
static void keep_labels_apart(struct function *function, struct fragment *fragment) {
  struct label {
    uint64_t place;
    struct entry *entry;
  };
  VECTOR(struct label) labels = {0};
  vector_each (entry, &fragment->entries)
    if (entry->flags & ENTRY_REDIRECT)
      vector_push(function->arena, &labels,
                  {(uint64_t)entry->offset * PIECE_COUNT + entry->piece, entry});
  vector_sort(&labels);
  for (size_t i = 1; i < labels.count; i++)
    if (labels.items[i].place == labels.items[i - 1].place)
      labels.items[i - 1].entry->flags &= (uint8_t)~ENTRY_REDIRECT;
}

void choose_redirection(struct function *function, struct fragment *fragment) {
  keep_labels_apart(function, fragment);
  // Programs keep tags in the low bits of pointers to functions that they have aligned.
  uint64_t alignment =
      function->address | input_code_at(function->input, function->address)->alignment;
  alignment &= -alignment;
  if (alignment > LARGEST_ALIGNMENT || !may_redirect(function))
    return;
  fragment->entries.items[0].flags |= ENTRY_REDIRECT;
  fragment->alignment = (uint32_t)max_u64(fragment->alignment, alignment);
}
