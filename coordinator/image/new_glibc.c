#include "coordinator/image/new_glibc.h"

#include "common/elf/machine.h"
#include "common/elf/versions.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

enum {
  FIRST_MERGED_GLIBC = 34,
  HOLDS_OLD_GLIBC = 1,
  HOLDS_NO_OLD_GLIBC,
};

static const char *const library_folders[] = {"lib", "lib64", "usr/lib", "usr/lib64"};

static const char *multiarch_folder(const char *folder, const struct machine *machine,
                                    struct arena *arena) {
  return arena_format(arena, "%s/%s-linux-gnu", folder, machine->name);
}

// What follows the nearest folder that a distribution fills, or NULL if there is none.
static const char *inside_standard_folder(const char *path, const struct machine *machine,
                                          struct arena *arena) {
  static const char *const program_folders[] = {"bin", "sbin", "usr/bin", "usr/sbin",
                                                "usr/libexec"};
  const char *rest = NULL;
  for (size_t i = 0; !rest && i < COUNT_OF(program_folders); i++)
    rest = path_inside(path, program_folders[i]);
  for (size_t i = 0; !rest && i < COUNT_OF(library_folders); i++) {
    rest = path_inside(path, multiarch_folder(library_folders[i], machine, arena));
    rest = rest ? rest : path_inside(path, library_folders[i]);
  }
  return rest;
}

// A program with a loader of its own does not use the system's.
static bool has_usual_loader(const struct image *image) {
  const Elf64_Phdr *segment = image_segment_of_type(image, PT_INTERP);
  if (!segment)
    return true;
  struct bytes name = image_bytes_at(image, segment->p_vaddr);
  return bytes_start_with(name, "/lib/ld-linux") || bytes_start_with(name, "/lib64/ld-linux");
}

// Vendors link against an old glibc so that one file serves many systems, and such a file may be
// lent to a container. Since 2.34 every program needs that version, and libc.so.6 holds what these
// held. A library may need less whatever it was linked against, and then only its folder speaks.
static bool may_be_portable(const struct image *image, bool is_private, struct arena *arena) {
  static const char *const merged[] = {"libpthread.so.0", "libdl.so.2", "librt.so.1"};
  version_need_vector needs;
  if (!image_version_needs(image, arena, &needs))
    return true;
  bool is_old = (is_private || image_segment_of_type(image, PT_INTERP)) &&
                latest_glibc_needed(&needs) < FIRST_MERGED_GLIBC;
  vector_each (need, &needs)
    for (size_t i = 0; i < COUNT_OF(merged); i++)
      is_old |= !strcmp(need->file, merged[i]);
  return is_old;
}

struct census {
  const char *root;
  uint16_t machine;
  struct arena arena;
  unsigned libraries;
  unsigned new_libraries;
};

static bool defines_relr_version(const struct image *library, struct arena *arena) {
  version_definition_vector definitions;
  if (!image_version_definitions(library, arena, &definitions))
    return false;
  vector_each (definition, &definitions)
    if (!strcmp(definition->name, RELR_VERSION))
      return true;
  return false;
}

static void count_library_in(struct census *census, const char *folder) {
  struct arena *arena = &census->arena;
  struct resolution resolved;
  struct image library;
  struct error ignored;
  if (!path_resolve(arena, census->root, path_join(arena, folder, GLIBC_SONAME), &resolved) ||
      !image_open(path_join(arena, census->root, resolved.path), &library, &ignored))
    return;
  if (library.header.e_machine == census->machine) {
    census->libraries++;
    census->new_libraries += defines_relr_version(&library, arena);
  }
  image_close(&library);
}

static bool system_has_new_glibc(const struct machine *machine, struct census *census) {
  for (size_t i = 0; i < COUNT_OF(library_folders); i++) {
    count_library_in(census, library_folders[i]);
    count_library_in(census, multiarch_folder(library_folders[i], machine, &census->arena));
  }
  return census->libraries && census->new_libraries == census->libraries;
}

// A link may lead anywhere, so only the folder that it names is looked into. A folder that cannot
// be listed may hold anything.
static bool may_hold_old_glibc(const char *root, const char *path, uint16_t machine) {
  struct census census = {root, .machine = machine};
  const char *place = path_join(&census.arena, root, path);
  struct stat status;
  text_vector names = {0};
  bool may_hold = lstat(place, &status) ||
                  (S_ISDIR(status.st_mode) && !folder_list(&census.arena, place, &names));
  if (!may_hold && !S_ISREG(status.st_mode))
    count_library_in(&census, path);
  may_hold |= census.new_libraries < census.libraries;
  vector_each (name, &names)
    may_hold = may_hold || may_hold_old_glibc(root, path_join(&census.arena, path, *name), machine);
  arena_release(&census.arena);
  return may_hold;
}

// Threads that ask meanwhile mostly ask about the same tree, so they wait.
static bool brings_old_glibc(struct searched_trees *searched, const char *tree,
                             struct census *census) {
  const char *place = path_join(&census->arena, census->root, tree);
  pthread_mutex_lock(&searched->lock);
  uint64_t *answer =
      table_put(&searched->answers, table_key_of(text_bytes(place), census->machine));
  if (!*answer)
    *answer = may_hold_old_glibc(census->root, tree, census->machine) ? HOLDS_OLD_GLIBC
                                                                      : HOLDS_NO_OLD_GLIBC;
  bool brings = *answer == HOLDS_OLD_GLIBC;
  pthread_mutex_unlock(&searched->lock);
  return brings;
}

static bool meets_only_new_glibc(struct searched_trees *searched, const struct image *image,
                                 const char *path, struct census *census) {
  struct arena *arena = &census->arena;
  const struct machine *machine = machine_for(census->machine);
  const char *rest = machine ? inside_standard_folder(path, machine, arena) : NULL;
  const char *tree_end = rest ? strchr(rest, '/') : NULL;
  if (!rest || !has_usual_loader(image) || may_be_portable(image, tree_end, arena))
    return false;
  // A program may bring a C library of its own along.
  count_library_in(census, path_folder(arena, path));
  return system_has_new_glibc(machine, census) &&
         !(tree_end &&
           brings_old_glibc(searched, arena_format(arena, "%.*s", (int)(tree_end - path), path),
                            census));
}

bool belongs_to_new_glibc(struct searched_trees *searched, const struct image *image,
                          const char *root, const char *path) {
  struct census census = {root, .machine = image->header.e_machine};
  bool belongs = meets_only_new_glibc(searched, image, path, &census);
  arena_release(&census.arena);
  return belongs;
}
