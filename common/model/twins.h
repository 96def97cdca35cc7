// Where an input's loaded sections are in its output. Most keep their address, but those in the
// way of the longer program header table do not (schemas/output.md).
#pragma once

#include "common/elf/image.h"

// `section` is a loaded section of `input`. NULL if the output has too few.
const struct section *twin_section(const struct image *input, const struct image *output,
                                   const struct section *section);

// The address in the output of the input's byte at `address`.
uint64_t twin_address(const struct image *input, const struct image *output, uint64_t address);
