// Capstone, for the operands of instructions that the tables of an architecture leave out, and
// for listings. It starts up on first use, which most functions never need.
#pragma once

#include <capstone.h>

#include "common/base/bytes.h"

// Start one with only `architecture` and `mode` set.
struct disassembler {
  cs_arch architecture;
  cs_mode mode;
  csh handle;
  cs_insn *decoded;
};

// The instruction that is exactly `code`, with details, or NULL. It lasts until the next call.
const cs_insn *disassemble(struct disassembler *disassembler, struct bytes code, uint64_t address);
void disassembler_close(struct disassembler *disassembler);
