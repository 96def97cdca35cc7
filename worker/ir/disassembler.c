#include "worker/ir/disassembler.h"

static bool start(struct disassembler *disassembler) {
  if (cs_open(disassembler->architecture, disassembler->mode, &disassembler->handle) != CS_ERR_OK)
    return false;
  cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
  disassembler->decoded = cs_malloc(disassembler->handle);
  if (!disassembler->decoded)
    cs_close(&disassembler->handle);
  return disassembler->decoded;
}

const cs_insn *disassemble(struct disassembler *disassembler, struct bytes code, uint64_t address) {
  if (!disassembler->decoded && !start(disassembler))
    return NULL;
  bool known =
      cs_disasm_iter(disassembler->handle, &code.data, &code.size, &address, disassembler->decoded);
  return known && !code.size ? disassembler->decoded : NULL;
}

void disassembler_close(struct disassembler *disassembler) {
  if (!disassembler->decoded)
    return;
  cs_free(disassembler->decoded, 1);
  cs_close(&disassembler->handle);
  disassembler->decoded = NULL;
}
