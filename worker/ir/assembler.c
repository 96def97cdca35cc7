#include "worker/ir/assembler.h"

#include <assert.h>
#include <string.h>

#include "common/elf/machine.h"
#include "worker/ir/target.h"

enum {
  // Branches only grow, so relaxation ends. Past this many rounds, all take their longest form.
  MOST_ROUNDS = 32,
};

const struct mark *current_mark(const struct assembler *assembler) {
  return vector_last(&assembler->marks);
}

// The current mark as if it were set anew: one mark covers a whole run of copied instructions.
static struct mark mark_here(const struct assembler *assembler) {
  struct mark mark = *current_mark(assembler);
  uint64_t copied = mark.kind == RUN_COPY ? assembler->stream.size - mark.position.bytes : 0;
  mark.original += copied;
  if (copied && !mark.inlined_at)
    mark.context = mark.original;
  return mark;
}

void set_run_kind(struct assembler *assembler, enum run_kind kind) {
  struct mark mark = mark_here(assembler);
  mark.kind = kind;
  mark.continues = false;
  set_mark(assembler, mark);
}

void emit_bytes(struct assembler *assembler, const void *bytes, size_t size) {
  buffer_append(&assembler->stream, bytes, size);
}

void emit_integer(struct assembler *assembler, uint64_t value, size_t size) {
  buffer_integer(&assembler->stream, value, size);
}

void emit_fixup(struct assembler *assembler, struct fixup fixup) {
  fixup.piece = (uint8_t)assembler->piece;
  vector_push(assembler->function->arena, &assembler->fixups, {fixup, current_position(assembler)});
}

void emit_branch(struct assembler *assembler, struct branch branch,
                 struct destination destination) {
  const struct function *function = assembler->function;
  branch.is_near = destination.block != NO_INDEX &&
                   function->blocks.items[destination.block].piece == assembler->piece;
  branch.has_veneer = !branch.condition && destination.block == NO_INDEX &&
                      function->target->needs_veneer &&
                      function->target->needs_veneer(assembler, destination.address);
  vector_push(function->arena, &assembler->stretches,
              {.branch = branch,
               .destination = destination,
               .bytes = (uint32_t)assembler->stream.size,
               .mark = (uint32_t)assembler->marks.count - 1});
}

void emit_alignment(struct assembler *assembler, uint32_t alignment, uint32_t most_padding) {
  vector_push(assembler->function->arena, &assembler->stretches,
              {.bytes = (uint32_t)assembler->stream.size,
               .alignment = alignment,
               .most_padding = most_padding});
}

static unsigned stack_pointer(const struct assembler *assembler) {
  return machine_for(assembler->function->target->machine)->stack_pointer;
}

bool may_move_stack(const struct assembler *assembler) {
  if (may_lend_stack_pointer(assembler->function))
    return false;
  const struct unwind_state *state = current_mark(assembler)->state;
  return !state || !unwind_expressions_read(state, stack_pointer(assembler)) ||
         unwind_state_after_push(state, stack_pointer(assembler), 1, assembler->function->arena);
}

void note_stack_change(struct assembler *assembler, int64_t bytes) {
  struct mark mark = mark_here(assembler);
  unsigned number = stack_pointer(assembler);
  if (mark.state &&
      (mark.state->cfa_register == number || unwind_expressions_read(mark.state, number)))
    mark.state = unwind_state_after_push(mark.state, number, bytes, assembler->function->arena);
  // A signal's handler may throw, and the landing pad expects the original's stack pointer.
  if (mark.state && assembler->function->fde->lsda)
    mark.state = unwind_state_with_arguments(mark.state, bytes, assembler->function->arena);
  mark.pushed += (int32_t)bytes;
  mark.continues = true;
  set_mark(assembler, mark);
}

static void place_stretches(struct assembler *assembler) {
  assembler->growth = 0;
  vector_each (stretch, &assembler->stretches) {
    stretch->growth = assembler->growth;
    if (stretch->alignment) {
      uint32_t padding = -(stretch->bytes + stretch->growth) & (stretch->alignment - 1);
      stretch->size = padding <= stretch->most_padding ? padding : 0;
    }
    assembler->growth += stretch->size;
  }
}

// Returns whether any branch grew. Sets `skip` if one cannot reach.
static bool grow_branches(struct assembler *assembler, const struct position *starts,
                          bool give_up) {
  bool grew = false;
  vector_each (stretch, &assembler->stretches) {
    if (stretch->alignment)
      continue;
    struct branch *branch = &stretch->branch;
    branch->is_near &= !give_up;
    if (branch->is_near) {
      struct position end =
          stretch->has_detour ? stretch->detour : starts[stretch->destination.block];
      branch->distance = (int64_t)offset_of(assembler, end) - (stretch->bytes + stretch->growth);
    }
    uint32_t size = assembler->function->target->branch_size(branch);
    if (!size)
      return skip_function(assembler->function, SKIP_OUT_OF_REACH);
    grew |= size > stretch->size;
    stretch->size = (uint32_t)max_u64(size, stretch->size);
  }
  return grew;
}

// A branch may lead into inlined code, or out of it. Without a block, it leads to old code.
static void cross_into_body(const struct function *function, const struct block *block,
                            struct mark *mark) {
  const struct instruction *instructions = function->instructions.items;
  const struct body *body = block ? body_of(function, &instructions[block->first]) : NULL;
  const struct instruction *call = body && body->depth ? &instructions[body->call] : NULL;
  uint64_t inlined_at = call ? call->address : 0;
  if (inlined_at == mark->inlined_at)
    return;
  mark->inlined_at = inlined_at;
  mark->context = call ? end_of(call) - 1 : mark->original;
  if (function->fde)
    mark->state = unwind_state_at(&function->unwind, mark->context);
}

// Hopping over a longer jump would make the likely path a taken branch. So the jump goes to the end
// of the piece instead, where branches to the same block share it.
static void add_detours(struct assembler *assembler) {
  const struct function *function = assembler->function;
  struct position *shared =
      arena_new_array(function->arena, struct position, function->blocks.count);
  for (size_t i = 0, count = assembler->stretches.count; i < count; i++) {
    struct stretch *stretch = &assembler->stretches.items[i];
    if (!stretch->branch.condition || stretch->branch.is_near)
      continue;
    struct destination destination = stretch->destination;
    bool inside = destination.block != NO_INDEX;
    bool is_new = !inside || !shared[destination.block].stretches;
    stretch->detour = is_new ? current_position(assembler) : shared[destination.block];
    stretch->has_detour = stretch->branch.is_near = true;
    if (!is_new)
      continue;
    if (inside)
      shared[destination.block] = stretch->detour;
    struct mark mark = assembler->marks.items[stretch->mark];
    mark.kind = RUN_JUMP;
    mark.original =
        inside ? function->blocks.items[destination.block].address : destination.address;
    cross_into_body(function, inside ? &function->blocks.items[destination.block] : NULL, &mark);
    set_mark(assembler, mark);
    emit_branch(assembler, (struct branch){0}, destination);
  }
}

bool assembler_relax(struct assembler *assembler, const struct position *starts) {
  if (assembler->function->target->needs_detours)
    add_detours(assembler);
  vector_each (stretch, &assembler->stretches)
    if (!stretch->alignment)
      stretch->size = assembler->function->target->branch_size(&stretch->branch);
  unsigned round = 0;
  do
    place_stretches(assembler);
  while (grow_branches(assembler, starts, ++round > MOST_ROUNDS));
  return !assembler->function->skip;
}

void aim_fixup(const struct function *function, const uint32_t *offsets,
               struct destination destination, struct fixup *fixup) {
  bool inside = destination.block != NO_INDEX;
  fixup->base = inside ? function->blocks.items[destination.block].piece : destination.base;
  fixup->target = inside ? offsets[destination.block] : destination.address;
}

static void write_stretch(struct assembler *assembler, const struct stretch *stretch,
                          const uint32_t *offsets, uint8_t *code, fixup_vector *fixups) {
  struct function *function = assembler->function;
  uint32_t offset = stretch->bytes + stretch->growth;
  if (stretch->alignment) {
    function->target->write_nops(code + offset, stretch->size);
    return;
  }
  struct fixup fixup = {.piece = (uint8_t)assembler->piece};
  function->target->write_branch(&stretch->branch, stretch->size, code + offset, &fixup);
  if (stretch->branch.is_near)
    return;
  fixup.offset += offset;
  aim_fixup(function, offsets, stretch->destination, &fixup);
  vector_push(function->arena, fixups, fixup);
}

static void copy_stream(const struct assembler *assembler, uint8_t *code, uint32_t from,
                        uint32_t to, uint32_t growth) {
  assert(from <= to);
  if (from < to)
    memcpy(code + from + growth, assembler->stream.data + from, to - from);
}

struct bytes assembler_finish(struct assembler *assembler, const uint32_t *offsets,
                              fixup_vector *fixups) {
  struct arena *arena = assembler->function->arena;
  size_t size = assembler->stream.size + assembler->growth;
  uint8_t *code = arena_new_array(arena, uint8_t, size);
  uint32_t copied = 0;
  vector_each (stretch, &assembler->stretches) {
    copy_stream(assembler, code, copied, stretch->bytes, stretch->growth);
    copied = stretch->bytes;
    write_stretch(assembler, stretch, offsets, code, fixups);
  }
  copy_stream(assembler, code, copied, (uint32_t)assembler->stream.size, assembler->growth);
  vector_each (placed, &assembler->fixups) {
    struct fixup fixup = placed->fixup;
    fixup.offset += offset_of(assembler, placed->position);
    vector_push(arena, fixups, fixup);
  }
  return (struct bytes){code, size};
}
