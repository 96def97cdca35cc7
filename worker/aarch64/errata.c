// Two errata of the Cortex-A53, which compilers and linkers for Linux work around by default.
//
// 843419: a load or store shortly after an adrp at the end of a page may go to a wrong address.
// 835769: a 64-bit multiply-accumulate straight after a load or store may give a wrong result.
//
// Against either, the linker moves the last instruction to a veneer, which jumps back. A copy that
// went there would run on in old code, so it gets the instruction back. The copy then avoids 843419
// by its place (coordinator/image/link/aarch64.c), and 835769 by a nop.
#include "worker/aarch64/emit.h"

static struct instruction decode_word(struct bytes code, size_t offset, uint64_t start) {
  struct instruction instruction;
  a64_decode((struct bytes){code.data + offset, A64_SIZE}, start + offset, &instruction);
  return instruction;
}

// The instruction that the linker replaced by `jump`, or NULL. Compilers write the same shape, but
// within an FDE, where it may have an unwind state and a landing pad of its own.
static const uint8_t *moved_instruction(const struct input *input, const struct instruction *jump) {
  struct bytes veneer = input_code_from(input, jump->target);
  if (veneer.size < 2 * (size_t)A64_SIZE || !a64_may_be_in_veneer(a64_word(veneer.data)))
    return NULL;
  struct instruction back = decode_word(veneer, A64_SIZE, jump->target);
  bool returns = back.kind == KIND_JUMP && back.target == end_of(jump);
  return returns && frames_find(&input->frames, jump->address) &&
                 !frames_find(&input->frames, jump->target)
             ? veneer.data
             : NULL;
}

const uint8_t *a64_undo_veneers(const struct function *function) {
  struct bytes code = {function->code, function->end - function->address};
  uint8_t *mended = NULL;
  for (size_t offset = 0; offset + A64_SIZE <= code.size; offset += A64_SIZE) {
    if (!a64_is_jump(a64_word(code.data + offset)))
      continue;
    struct instruction jump = decode_word(code, offset, function->address);
    const uint8_t *moved = moved_instruction(function->input, &jump);
    if (moved && !mended)
      mended = arena_copy(function->arena, code.data, code.size);
    if (moved)
      memcpy(mended + offset, moved, A64_SIZE);
  }
  return mended ? mended : code.data;
}

static bool follows_memory_access(const struct assembler *assembler) {
  const struct buffer *stream = &assembler->stream;
  // Alignment may come to nothing, but a branch always stands between.
  for (size_t i = assembler->stretches.count;
       i-- > 0 && assembler->stretches.items[i].bytes == stream->size;)
    if (!assembler->stretches.items[i].alignment)
      return false;
  return stream->size && a64_is_load_or_store(a64_word(stream->data + stream->size - A64_SIZE));
}

// Code that was built without regard to the erratum is not slowed down.
static bool was_exposed(const struct input *input, const struct instruction *instruction) {
  struct bytes code = input_code_from(input, instruction->address - A64_SIZE);
  return code.size >= 2 * (size_t)A64_SIZE && a64_is_load_or_store(a64_word(code.data)) &&
         a64_is_wide_accumulation(a64_word(code.data + A64_SIZE));
}

void a64_protect_accumulation(struct assembler *assembler, const struct instruction *instruction) {
  if (!follows_memory_access(assembler) || was_exposed(assembler->function->input, instruction))
    return;
  set_run_kind(assembler, RUN_PADDING);
  a64_emit(assembler, A64_NOP);
  set_run_kind(assembler, RUN_COPY);
}
