// The architectures that workers can rewrite.
#include "common/base/numbers.h"
#include "worker/aarch64/target.h"

const struct target *target_for(uint16_t machine) {
  static const struct target *const targets[] = {&x86_64_target, &aarch64_target};
  for (size_t i = 0; i < COUNT_OF(targets); i++)
    if (targets[i]->machine == machine)
      return targets[i];
  return NULL;
}
