// Calls, and jumps to other functions. The ABI lets a linker put a veneer or a PLT stub in the way
// of either, so x16 and x17 are dead there, unless the image shows that it passes them.
#include "worker/aarch64/emit.h"

#include "worker/ir/dataflow.h"

#define LOAD_SLOT 0xf9400211U // ldr x17, [x16]
#define OFFSET_MASK 0x003ffc00U

enum {
  SLOT_SHIFT = 3,
  STUB_WORDS = 4,
};

void a64_emit_call(struct assembler *assembler, const struct instruction *call) {
  struct fixup fixup = {.kind = FIXUP_A64_FAR, .base = BASE_CODE, .target = call->target};
  if (!a64_has_far_copy(assembler->function)) {
    a64_emit_aimed(assembler, A64_BL, FIXUP_A64_BRANCH, fixup);
    return;
  }
  uint8_t veneer[A64_VENEER_SIZE];
  a64_write_veneer(veneer, true);
  set_run_kind(assembler, RUN_REPLACED);
  emit_fixup(assembler, fixup);
  emit_bytes(assembler, veneer, sizeof(veneer));
}

// Whether the code at `address` follows a call, or a trap, which compilers take not to return.
static bool follows_call(const struct function *function, uint64_t address) {
  uint32_t index = instruction_at(function, address - A64_SIZE);
  return index != NO_INDEX && (is_call(&function->instructions.items[index]) ||
                               function->instructions.items[index].kind == KIND_TRAP);
}

static bool is_tail_call(const struct assembler *assembler, uint64_t address) {
  const struct unwind_state *state = current_mark(assembler)->state;
  return input_starts_region(assembler->function->input, address) &&
         (!state || (state->cfa_register == A64_SP && !state->cfa_offset));
}

bool a64_needs_veneer(const struct assembler *assembler, uint64_t destination) {
  const struct function *function = assembler->function;
  return a64_has_far_copy(function) &&
         (input_is_in_plt(function->input, destination) ||
          (!function->task->passes_scratch &&
           (follows_call(function, destination) || is_tail_call(assembler, destination)) &&
           !may_read_veneer_scratch(function->input, destination)));
}

// The GOT slot of the usual stub, or zero. Stubs that authenticate the slot are not passed over.
uint64_t a64_slot_of_plain_stub(const struct input *input, uint64_t address) {
  struct bytes code = input_code_from(input, address);
  uint32_t words[STUB_WORDS];
  size_t start = code.size >= A64_SIZE && a64_word(code.data) == A64_BTI_C ? A64_SIZE : 0;
  if (!input_is_in_plt(input, address) || code.size < start + sizeof(words))
    return 0;
  memcpy(words, code.data + start, sizeof(words));
  struct instruction page;
  a64_decode((struct bytes){code.data + start, A64_SIZE}, address + start, &page);
  uint32_t offset = a64_immediate_12(words[1]) << SLOT_SHIFT;
  bool is_usual =
      page.use == USE_PAGE && a64_rd(words[0]) == A64_IP0 &&
      (words[1] & ~OFFSET_MASK) == LOAD_SLOT && offset < A64_PAGE &&
      words[2] == (A64_ADD_IMMEDIATE | offset << 10 | a64_registers(A64_IP0, A64_IP0, 0)) &&
      words[3] == (A64_BR | a64_registers(0, A64_IP1, 0));
  return is_usual ? page.target + offset : 0;
}

void a64_emit_slot_load(struct assembler *assembler, unsigned number, uint64_t slot) {
  struct fixup fixup = {.base = BASE_ORIGINAL, .target = slot};
  a64_emit_aimed(assembler, A64_ADRP | A64_IP0, FIXUP_A64_PAGE, fixup);
  fixup.flags = SLOT_SHIFT;
  a64_emit_aimed(assembler, A64_LOAD | a64_registers(number, A64_IP0, 0), FIXUP_A64_LOW_12, fixup);
}

// The stub's own instructions, in line. Lazy binding finds the slot's address in x16 as before.
bool a64_bypass_stub(struct assembler *assembler, const struct instruction *transfer) {
  uint64_t slot = a64_slot_of_plain_stub(assembler->function->input, transfer->target);
  if (!slot)
    return false;
  struct fixup address = {.base = BASE_ORIGINAL, .target = slot};
  set_run_kind(assembler, RUN_REPLACED);
  a64_emit_slot_load(assembler, A64_IP1, slot);
  a64_emit_aimed(assembler, A64_ADD_IMMEDIATE | a64_registers(A64_IP0, A64_IP0, 0),
                 FIXUP_A64_LOW_12, address);
  a64_emit(assembler,
           (transfer->kind == KIND_CALL ? A64_BLR : A64_BR) | a64_registers(0, A64_IP1, 0));
  return true;
}
