#include "coordinator/image/link/runtime.h"

#include "common/base/numbers.h"
#include "common/elf/machine.h"
#include "common/profile/runtime_parameters.h"

// The build leaves a list empty if it has no compiler for it. The last byte is not code.
static const uint8_t x86_64_code[] = {
#include "coordinator/image/link/runtime/x86_64.inc"
    0};
static const uint8_t aarch64_code[] = {
#include "coordinator/image/link/runtime/aarch64.inc"
    0};

static const struct {
  uint16_t machine;
  struct bytes code;
} runtimes[] = {
    {EM_X86_64, {x86_64_code, sizeof x86_64_code - 1}},
    {EM_AARCH64, {aarch64_code, sizeof aarch64_code - 1}},
};

static struct bytes code_for(uint16_t machine) {
  for (size_t i = 0; i < COUNT_OF(runtimes); i++)
    if (runtimes[i].machine == machine)
      return runtimes[i].code;
  return (struct bytes){0};
}

bool runtime_size(uint16_t machine, uint64_t *size, struct error *error) {
  struct bytes code = code_for(machine);
  *size = code.size + sizeof(struct runtime_parameters);
  return code.size ||
         fail(error,
              "this bfarm was built without a compiler for %s, so it cannot instrument such files; "
              "install a cross gcc, or clang and lld, and build it again",
              machine_for(machine)->name);
}

struct bytes runtime_code(uint16_t machine, const struct runtime_places *places,
                          struct arena *arena) {
  static const enum environment_place environment_places[] = {
      [START_AS_ENTRY] = ENVIRONMENT_ON_STACK,
      [START_AS_INIT] = ENVIRONMENT_IN_ARGUMENTS,
      [START_AS_BARE_INIT] = ENVIRONMENT_IN_PROC,
  };
  struct bytes code = code_for(machine);
  uint64_t origin = places->text + code.size;
  struct runtime_parameters parameters = {
      .start = (int64_t)(places->text - origin),
      .next = places->hook.next ? (int64_t)(places->hook.next - origin) : 0,
      .front = (int64_t)(places->front - origin),
      .counters = (int64_t)(places->counters - origin),
      // The kernel would round it up by itself, but qemu refuses part of a page above 4 KiB.
      .counters_size = align_up(places->counters_size, machine_for(machine)->largest_page),
      .environment_place = environment_places[places->hook.kind],
  };
  struct buffer out = {.arena = arena};
  buffer_append(&out, code.data, code.size);
  buffer_append(&out, &parameters, sizeof parameters);
  return buffer_bytes(&out);
}
