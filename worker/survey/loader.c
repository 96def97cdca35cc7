// glibc's loader takes the extent of every other image from its program headers, but its own from
// `_end`, so a copy in it belongs to no image. The process's unwinder then finds no FDE for it:
// backtraces and exceptions from constructors and callbacks would stop at the loader's frames.
// So no return address and no pointer may lead to a copy.
#include "worker/survey/loader.h"

#include <string.h>

#include "worker/ir/target.h"

static bool is_glibc_loader(const symbol_vector *exported) {
  vector_each (symbol, exported)
    if (symbol->section != SHN_UNDEF && !strcmp(symbol->name, "_rtld_global"))
      return true;
  return false;
}

static bool makes_calls(const struct input *input, const struct region *region) {
  const uint8_t *code = input_code_from(input, region->address).data;
  struct instruction instruction;
  for (size_t offset = 0; offset < region->size; offset += instruction.size) {
    input->target->decode((struct bytes){code + offset, region->size - offset},
                          region->address + offset, &instruction);
    if (is_call(&instruction))
      return true;
  }
  return false;
}

void restrict_glibc_loader(const struct input *input, const symbol_vector *exported,
                           struct arena *arena, struct survey_reply *reply) {
  if (!is_glibc_loader(exported))
    return;
  vector_each (region, &reply->regions) {
    if (!region->skip && makes_calls(input, region))
      region->skip = SKIP_LOADER_FRAME;
    vector_push(arena, &reply->references, {region->address, 0, REFERENCE_PINNED});
  }
}
