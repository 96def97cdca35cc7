// The architectures that can be linked.
#include "common/base/numbers.h"
#include "coordinator/link/target.h"

const struct link_target *link_target_for(uint16_t machine) {
  static const struct link_target *const targets[] = {&x86_64_link_target, &aarch64_link_target};
  for (size_t i = 0; i < COUNT_OF(targets); i++)
    if (targets[i]->machine == machine)
      return targets[i];
  return NULL;
}
