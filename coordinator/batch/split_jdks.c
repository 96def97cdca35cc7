#include "coordinator/batch/split_jdks.h"

#include "common/base/table.h"
#include "common/elf/jdk_sums.h"
#include "coordinator/batch/package.h"
#include "coordinator/files/path.h"

// A container image is a system of its own.
static const char *modules_for(const struct item *member, struct arena *arena) {
  const struct original *original = &member->candidate->original;
  return original->is_in_package ? jdk_modules_for(original->path, arena) : NULL;
}

// The package that has the modules also has the virtual machine, so its images lead to them.
static void note_sums(const struct package *package, struct table *summed) {
  struct arena scratch = {0};
  vector_each (member, &package->members) {
    const char *modules = modules_for(*member, &scratch);
    if (modules && jdk_modules_hold_sums(path_join(&scratch, package->shelved.tree, modules)))
      *table_put(summed, table_key_of(text_bytes(modules), 0)) = true;
  }
  arena_release(&scratch);
}

static void refuse_summed(const struct package *package, const struct table *summed) {
  struct arena scratch = {0};
  vector_each (member, &package->members) {
    const char *modules = modules_for(*member, &scratch);
    struct ruling *ruling = &(*member)->candidate->ruled_out;
    if (modules && !ruling->reason && table_get(summed, table_key_of(text_bytes(modules), 0)))
      *ruling = (struct ruling){STATUS_REFUSED, REASON_SEALED, JDK_SUMS_REASON};
  }
  arena_release(&scratch);
}

void refuse_parts_of_summed_jdks(struct batch *batch) {
  struct table summed = {0};
  vector_each (package, &batch->packages)
    note_sums(*package, &summed);
  vector_each (package, &batch->packages)
    refuse_summed(*package, &summed);
  table_free(&summed);
}
