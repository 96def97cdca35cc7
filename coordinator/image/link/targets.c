// The architectures that can be linked.
#include "common/base/numbers.h"
#include "coordinator/image/link/target.h"

const struct link_target *link_target_for(const struct image *image, const struct recipe *recipe,
                                          struct arena *arena, struct error *reason) {
  static const struct link_target *const targets[] = {&x86_64_link_target, &aarch64_link_target};
  for (size_t i = 0; i < COUNT_OF(targets); i++) {
    if (targets[i]->machine != image->header.e_machine)
      continue;
    struct link_target *target = arena_copy(arena, targets[i], sizeof(*target));
    return !target->adapt || target->adapt(target, image, recipe, arena, reason) ? target : NULL;
  }
  error_set(reason, "its architecture is not supported");
  return NULL;
}
