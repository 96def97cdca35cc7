// The code of an original, recovered from an output of it. The old code is still there, and the
// address map has the bytes that jumps to the copies overwrote. Other patches only aim instructions
// elsewhere, which no fingerprint sees.
#pragma once

#include "common/model/address_map.h"
#include "common/profile/outline.h"

struct old_code {
  const struct image *output;
  struct address_map map;
  const uint8_t **overwritten;            // For each patch, the bytes under it if it is a jump.
  VECTOR(struct outline_range) functions; // By address. The copies are among them.
};

bool old_code_read(const struct image *output, struct arena *arena, struct old_code *code,
                   struct error *error);

// False if traps have replaced some of it.
bool old_code_is_whole(const struct old_code *code, struct outline_range function);
// The function must be whole.
void old_code_append(const struct old_code *code, struct outline_range function,
                     struct buffer *out);

// Where the output's symbols name the function: at its copy, if it has one.
uint64_t old_code_named_at(const struct old_code *code, uint64_t function);
