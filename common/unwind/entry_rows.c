#include "common/unwind/entry_rows.h"

#include "common/base/numbers.h"
#include "common/unwind/operations.h"

// The shortest form of an advance has its operand in the opcode's low bits.
static void change_advance(uint8_t *operation, size_t size, uint64_t amount) {
  size_t opcode = size > 1;
  store_le(operation + opcode, load_le(operation + opcode, size - opcode) + amount, size - opcode);
}

void prolong_first_row(const struct frames *frames, const struct fde *fde, uint64_t size,
                       uint8_t *program) {
  const struct cie *cie = &frames->cies.items[fde->cie];
  struct cursor cursor = frames_program_cursor(frames, fde->program);
  size_t first = cursor.offset;
  size = min_u64(size, fde->size);
  if (size > CFA_INLINE_OPERAND || !cie->code_alignment || size % cie->code_alignment)
    return;
  uint64_t old = 0; // The offsets that the two programs have reached.
  uint64_t new = 0;
  while (old < size && cursor_left(&cursor)) {
    size_t start = cursor.offset;
    struct operation operation = operation_read(&cursor, frames, cie);
    if (cursor.failed || operation.kind == OPERATION_SET_LOCATION) {
      memcpy(program, fde->program.data, fde->program.size);
      return;
    }
    if (operation.kind != OPERATION_ADVANCE)
      continue;
    uint64_t distance = (uint64_t)operation.operands.operand;
    old += distance;
    uint64_t reached = old ? max_u64(old, size) : 0;
    change_advance(program + start - first, cursor.offset - start,
                   (reached - new) / cie->code_alignment - distance / cie->code_alignment);
    new = reached;
  }
}
