#include "coordinator/batch/newest.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/self.h"
#include "coordinator/files/collage.h"
#include "coordinator/files/path.h"

struct contender {
  const struct unpacked *unpacked;
  const char *name;
  const char *architecture; // NULL if it suits all.
  long evidence;            // Its images that the root runs, less those that it does not.
};
typedef VECTOR(struct contender) contender_vector;

static uint16_t machine_of(const char *path) {
  Elf64_Ehdr header = {0};
  int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0)
    return EM_NONE;
  (void)!read(file, &header, sizeof header);
  close(file);
  return memcmp(header.e_ident, ELFMAG, SELFMAG) ? EM_NONE : header.e_machine;
}

// A root that has no shell yet must get one that runs here.
static uint16_t machine_of_root(const char *root) {
  struct spot shell;
  uint16_t machine = collage_locate(&(struct collage){.root = root}, "/", "/bin/sh", true, &shell)
                         ? machine_of(shell.real)
                         : EM_NONE;
  return machine ? machine : machine_of(own_executable());
}

static struct contender describe(const struct unpacked *unpacked, uint16_t machine) {
  const struct package_contents *contents = &unpacked->shelved->contents;
  struct arena scratch = {0};
  struct contender contender = {unpacked, contents->name ? contents->name : unpacked->package->file,
                                .architecture = unpacked->package->facts.architecture};
  vector_each (image, &contents->images)
    contender.evidence +=
        machine_of(path_join(&scratch, unpacked->shelved->tree, image->path)) == machine ? 1 : -1;
  arena_release(&scratch);
  return contender;
}

// The evidence of all packages of one architecture. A pool has only a few.
struct architecture {
  const struct package_manager *manager;
  const char *name;
  long evidence;
};
typedef VECTOR(struct architecture) architecture_vector;

static struct architecture *architecture_of(const struct contender *contender, struct arena *arena,
                                            architecture_vector *known) {
  const struct package_manager *manager = contender->unpacked->package->manager;
  vector_each (architecture, known)
    if (architecture->manager == manager && !strcmp(architecture->name, contender->architecture))
      return architecture;
  vector_push(arena, known, {manager, .name = contender->architecture});
  return vector_last(known);
}

// Formats have their own names for architectures, so the images tell which is the root's. A package
// without images goes with the others of its name for one.
static bool suits_root(const struct contender *one, struct arena *arena,
                       architecture_vector *known) {
  return one->evidence >= 0 &&
         (!one->architecture || architecture_of(one, arena, known)->evidence > 0);
}

static int compare_versions(const struct package *a, const struct package *b) {
  if (!a->manager || a->manager != b->manager)
    return strcmp(a->manager ? a->manager->name : "", b->manager ? b->manager->name : "");
  return a->manager->compare_versions(a->facts.version, b->facts.version);
}

static int compare_contenders(const void *left, const void *right) {
  const struct contender *a = left;
  const struct contender *b = right;
  int order = strcmp(a->name, b->name);
  order = order ? order : compare_versions(b->unpacked->package, a->unpacked->package);
  return order ? order : strcmp(a->unpacked->package->file, b->unpacked->package->file);
}

unpacked_vector choose_newest(struct batch *batch, const unpacked_vector *packages) {
  struct arena scratch = {0};
  uint16_t machine = machine_of_root(batch->lineup.setting.root);
  contender_vector all = {0};
  vector_each (unpacked, packages)
    vector_push(&scratch, &all, describe(unpacked, machine));
  architecture_vector architectures = {0};
  vector_each (contender, &all)
    if (contender->architecture)
      architecture_of(contender, &scratch, &architectures)->evidence += contender->evidence;
  if (all.count)
    qsort(all.items, all.count, sizeof *all.items, compare_contenders);
  unpacked_vector chosen = {0};
  const char *latest = NULL;
  vector_each (contender, &all) {
    if ((latest && !strcmp(latest, contender->name)) ||
        !suits_root(contender, &scratch, &architectures))
      continue;
    latest = contender->name;
    vector_push(&batch->arena, &chosen, *contender->unpacked);
  }
  arena_release(&scratch);
  return chosen;
}
