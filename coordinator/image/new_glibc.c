#include "coordinator/image/new_glibc.h"

#include "common/elf/machine.h"
#include "common/elf/versions.h"
#include "coordinator/files/path.h"

static bool is_in_system_folder(const char *path) {
  static const char *const folders[] = {"bin",      "sbin",    "lib",       "lib64",      "usr/bin",
                                        "usr/sbin", "usr/lib", "usr/lib64", "usr/libexec"};
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    if (path_inside(path, folders[i]))
      return true;
  return false;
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
// held.
static bool is_linked_for_old_glibc(const struct image *image, struct arena *arena) {
  static const char *const merged[] = {"libpthread.so.0", "libdl.so.2", "librt.so.1"};
  enum {
    FIRST_MERGED = 34
  };
  version_need_vector needs;
  if (!image_version_needs(image, arena, &needs))
    return true;
  bool is_old =
      image_segment_of_type(image, PT_INTERP) && latest_glibc_needed(&needs) < FIRST_MERGED;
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

bool belongs_to_new_glibc(const struct image *image, const char *root, const char *path) {
  static const char *const folders[] = {"lib", "lib64", "usr/lib", "usr/lib64"};
  const struct machine *machine = machine_for(image->header.e_machine);
  if (!machine || !is_in_system_folder(path) || !has_usual_loader(image))
    return false;
  struct census census = {root, .machine = image->header.e_machine};
  for (size_t i = 0; i < COUNT_OF(folders); i++) {
    count_library_in(&census, folders[i]);
    count_library_in(&census,
                     arena_format(&census.arena, "%s/%s-linux-gnu", folders[i], machine->name));
  }
  // A program may bring a C library of its own along.
  count_library_in(&census, path_folder(&census.arena, path));
  bool is_portable = is_linked_for_old_glibc(image, &census.arena);
  arena_release(&census.arena);
  return !is_portable && census.libraries && census.new_libraries == census.libraries;
}
