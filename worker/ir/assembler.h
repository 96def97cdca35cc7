// Collects the code of one piece. Branches and alignment have no size until all is known, so
// places are positions in the stream, which assembler_finish() turns into offsets.
#pragma once

#include "common/model/address_map.h"
#include "worker/ir/function.h"

struct position {
  uint32_t bytes;     // Of fixed size, before it.
  uint32_t stretches; // Branches and paddings before it.
};

// A block of the copy, or else an address of the input under `base`.
struct destination {
  uint32_t block;
  uint8_t base;
  uint64_t address;
};

struct branch {
  const uint8_t *condition; // The bytes of a conditional branch to imitate, or NULL to jump always.
  uint8_t condition_size;
  bool inverted;
  bool has_veneer;
  bool is_near;     // Its destination is in the same piece...
  int64_t distance; // ...this far from its own start.
};

// Something whose size depends on the layout: a branch, or padding up to `alignment`.
struct stretch {
  struct branch branch;
  struct destination destination;
  uint32_t bytes;
  uint32_t size;
  uint32_t growth; // The sizes of the stretches before it.
  uint32_t alignment;
  uint32_t most_padding;
  uint32_t mark; // Of a branch: the one in force.
  bool has_detour;
  struct position detour; // A jump to the destination, in the same piece.
};

// From its position on, the code stands for this.
struct mark {
  struct position position;
  uint64_t original;
  uint64_t inlined_at;
  const struct unwind_state *state;
  uint64_t context; // The original address whose frame it has, but for `pushed` bytes.
  int32_t pushed;
  uint32_t call_site;
  enum run_kind kind;
  bool continues; // The same run goes on, with another unwind state.
};

struct placed_fixup {
  struct fixup fixup;
  struct position position;
};

struct assembler {
  struct function *function;
  enum piece piece;
  struct buffer stream;
  VECTOR(struct stretch) stretches;
  VECTOR(struct mark) marks;
  VECTOR(struct placed_fixup) fixups;
  uint32_t growth; // Of all stretches.
};

// For targets. Each sequence begins with a run kind, which keeps the current original address.
void set_run_kind(struct assembler *assembler, enum run_kind kind);
void emit_bytes(struct assembler *assembler, const void *bytes, size_t size);
void emit_integer(struct assembler *assembler, uint64_t value, size_t size);
// `fixup.offset` counts from the next byte to be emitted, and `piece` is filled in.
void emit_fixup(struct assembler *assembler, struct fixup fixup);
// `branch.condition` must outlive the assembler.
void emit_branch(struct assembler *assembler, struct branch branch, struct destination destination);
// Whether there is a stack, and note_stack_change() can describe the frame: not if an expression is
// beyond it.
bool may_move_stack(const struct assembler *assembler);
// The instruction just emitted lowered the stack pointer by `bytes`, or raised it if negative.
void note_stack_change(struct assembler *assembler, int64_t bytes);

// For worker/emit.
const struct mark *current_mark(const struct assembler *assembler);
void emit_alignment(struct assembler *assembler, uint32_t alignment, uint32_t most_padding);
// Gives every stretch its size. `starts` holds each block's position in its own piece.
bool assembler_relax(struct assembler *assembler, const struct position *starts);
// Returns the code and appends its fix-ups. `offsets` holds each block's offset in its piece.
struct bytes assembler_finish(struct assembler *assembler, const uint32_t *offsets,
                              fixup_vector *fixups);
// Aims a fix-up at a destination.
void aim_fixup(const struct function *function, const uint32_t *offsets,
               struct destination destination, struct fixup *fixup);

static inline struct position current_position(const struct assembler *assembler) {
  return (struct position){(uint32_t)assembler->stream.size, (uint32_t)assembler->stretches.count};
}

static inline uint32_t offset_of(const struct assembler *assembler, struct position position) {
  return position.bytes + (position.stretches < assembler->stretches.count
                               ? assembler->stretches.items[position.stretches].growth
                               : assembler->growth);
}

static inline bool continues_copy(const struct mark *last, const struct mark *mark) {
  return mark->kind == RUN_COPY && last->kind == RUN_COPY && last->state == mark->state &&
         last->call_site == mark->call_site && last->inlined_at == mark->inlined_at &&
         last->position.stretches == mark->position.stretches &&
         last->original + (mark->position.bytes - last->position.bytes) == mark->original;
}

// Passing a mark in a call costs more than all that is done with it.
static inline void set_mark(struct assembler *assembler, struct mark mark) {
  mark.position = current_position(assembler);
  bool any = assembler->marks.count;
  struct mark *last = any ? vector_last(&assembler->marks) : NULL;
  if (any && continues_copy(last, &mark))
    return;
  if (any && last->position.bytes == mark.position.bytes &&
      last->position.stretches == mark.position.stretches)
    *last = mark;
  else
    vector_push(assembler->function->arena, &assembler->marks, mark);
}
