#include "coordinator/batch/sealed_jdks.h"

#include "common/base/table.h"
#include "coordinator/files/path.h"
#include "coordinator/source/package/jdk_sums.h"

static bool has_sums_in_tree(const struct original *original, const char *modules,
                             struct arena *arena) {
  struct resolution found;
  return path_resolve(arena, original->tree, modules, &found) &&
         jdk_modules_hold_sums(path_join(arena, original->tree, found.path));
}

static void refuse(struct candidate *candidate) {
  if (!candidate->ruled_out.reason)
    candidate->ruled_out = (struct ruling){STATUS_REFUSED, REASON_SEALED, JDK_SUMS_REASON};
}

// The package that has the modules also has the virtual machine, so its images lead to them. A root
// or a container image is a system of its own.
void refuse_parts_of_summed_jdks(struct batch *batch) {
  struct table packaged = {0};
  struct arena scratch = {0};
  vector_each (image, &batch->images) {
    const struct original *original = &(*image)->candidate->original;
    const char *modules = jdk_modules_for(original->path, &scratch);
    if (modules && has_sums_in_tree(original, modules, &scratch)) {
      refuse((*image)->candidate);
      if (original->is_in_package)
        *table_put(&packaged, table_key_of(text_bytes(modules), 0)) = true;
    }
    arena_release(&scratch);
  }
  vector_each (image, &batch->images) {
    const struct original *original = &(*image)->candidate->original;
    const char *modules =
        original->is_in_package ? jdk_modules_for(original->path, &scratch) : NULL;
    if (modules && table_get(&packaged, table_key_of(text_bytes(modules), 0)))
      refuse((*image)->candidate);
    arena_release(&scratch);
  }
  table_free(&packaged);
}
