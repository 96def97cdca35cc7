// Finds `mov $LEAF, %eax; cpuid`, perhaps with `xor %ecx, %ecx` between, for the leaves that tell
// of the caches. Their answers change only if the process moves to another kind of core, and no
// code can count on that.
#include <string.h>

#include "worker/x86_64/x86_64.h"

#define CACHE_LEAF 4U // The only one of these that reads %ecx.
#define HIGHEST_EXTENDED_LEAF 0x80000000U
#define FIRST_LEVEL_LEAF 0x80000005U
#define OTHER_LEVELS_LEAF 0x80000006U

static bool pass_over(struct bytes code, size_t *offset, const char *instruction) {
  size_t size = strlen(instruction);
  bool is_there = code.size >= *offset + size && !memcmp(code.data + *offset, instruction, size);
  *offset += is_there ? size : 0;
  return is_there;
}

bool x86_match_question(struct bytes code, struct processor_question *question) {
  size_t size = 1 + sizeof question->number;
  if (code.size < size || code.data[0] != OP_MOV_IMMEDIATE + RAX)
    return false;
  uint32_t leaf = (uint32_t)load_le(code.data + 1, sizeof leaf);
  bool clears_ecx = pass_over(code, &size, "\x31\xc9");
  if (!pass_over(code, &size, "\x0f\xa2"))
    return false;
  question->size = (uint32_t)size;
  question->number = leaf;
  return leaf == HIGHEST_EXTENDED_LEAF || leaf == FIRST_LEVEL_LEAF || leaf == OTHER_LEVELS_LEAF ||
         (leaf == CACHE_LEAF && clears_ecx);
}
