// Calls to other images go through a PLT stub, which only jumps through a slot of the GOT. The copy
// reads the slot itself (RUN_REPLACED), as -fno-plt code does. Lazy binding and interposition work
// as before, since a slot that is not yet bound leads to the resolver's part of the stub.
#include "worker/x86_64/encode.h"

// The slot, or zero. mold's stubs also load r11 for the resolver, and are not passed over.
uint64_t x86_slot_of_plain_stub(const struct input *input, uint64_t address) {
  const struct code_range *range = input_code_at(input, address);
  if (!range || !range->is_plt)
    return 0;
  struct instruction jump;
  input_decode(input, address, &jump);
  if (jump.flags & IS_LANDING_MARKER && end_of(&jump) < range->end)
    input_decode(input, end_of(&jump), &jump);
  return jump.kind == KIND_INDIRECT_JUMP && jump.use == USE_MEMORY ? jump.target : 0;
}

bool x86_bypass_stub(struct assembler *assembler, const struct instruction *transfer) {
  uint64_t slot = x86_slot_of_plain_stub(assembler->function->input, transfer->target);
  if (!slot)
    return false;
  unsigned operation = transfer->kind == KIND_CALL ? GROUP5_CALL : GROUP5_JMP;
  set_run_kind(assembler, RUN_REPLACED);
  EMIT(assembler, OP_GROUP5, modrm(0, operation, RM_RIP));
  x86_emit_distance(assembler, BASE_ORIGINAL, slot);
  return true;
}
