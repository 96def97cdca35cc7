// UCX, Open MPI and libfabric overwrite the entries of the C library's munmap, brk and the like,
// and syscall_intercept the system calls themselves. Copies would go past those hooks, and have
// little to gain beside the kernel's time.
#include "worker/ir/graph.h"

enum {
  LONGEST_WRAPPER = 256, // In bytes. glibc's sbrk has about 200.
};

static bool wraps_system_call(const struct input *input, uint64_t address) {
  const struct region *region = input_region_around(input, address);
  if (!region || region->size > LONGEST_WRAPPER)
    return false;
  struct instruction next;
  for (; address < region->address + region->size; address = end_of(&next)) {
    input_decode(input, address, &next);
    if (next.flags & IS_SYSTEM_CALL)
      return true;
  }
  return false;
}

// As sbrk, which calls only brk.
static bool is_thin_caller(const struct function *function) {
  if (function->end - function->address > LONGEST_WRAPPER ||
      !is_referenced(function, function->address, REFERENCE_BIT(REFERENCE_EXPORT)))
    return false;
  uint64_t callee = 0;
  vector_each (instruction, &function->instructions) {
    if (!is_direct_transfer(instruction) || is_inside(function, instruction->target))
      continue;
    if (callee && callee != instruction->target)
      return false;
    callee = instruction->target;
  }
  return callee && wraps_system_call(function->input, callee);
}

// Linkers give DT_DEBUG only to programs.
static bool is_library(const struct image *image) {
  return image->position_independent && !image_has_tag(image, DT_DEBUG);
}

bool may_be_hooked(const struct function *function) {
  return (function->has_system_call || is_thin_caller(function)) &&
         is_library(&function->input->image);
}
