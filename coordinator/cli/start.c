#include "coordinator/cli/start.h"

#include <string.h>

#include "common/base/self.h"
#include "common/elf/image.h"
#include "common/elf/machine.h"
#include "coordinator/files/path.h"

struct start {
  enum start_kind kind;
  bool lacks_loader;  // It needs one that the tree does not have.
  const char *loader; // Under the root, or NULL.
  const char *architecture;
};

const char *quoted_for_shell(struct arena *arena, const char *word) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-:";
  if (!word[strspn(word, plain)])
    return word;
  const char *quoted = "";
  for (; *word; word++)
    quoted = *word == '\'' ? arena_format(arena, "%s'\\''", quoted)
                           : arena_format(arena, "%s%c", quoted, *word);
  return arena_format(arena, "'%s'", quoted);
}

static bool is_native(uint16_t machine) {
  struct image own;
  struct error ignored;
  if (!image_open(own_executable(), &own, &ignored))
    return true;
  bool is_same = own.header.e_machine == machine;
  image_close(&own);
  return is_same;
}

static struct start examine(const char *root, const char *program, struct arena *arena) {
  struct resolution file;
  struct image image;
  struct error ignored;
  if (!path_resolve(arena, root, program, &file) ||
      !image_open(path_join(arena, root, file.path), &image, &ignored))
    return (struct start){.kind = START_UNKNOWN};
  const Elf64_Phdr *segment = image_segment_of_type(&image, PT_INTERP);
  const char *loader = segment ? string_at(image_bytes_at(&image, segment->p_vaddr), 0) : NULL;
  const struct machine *machine = machine_for(image.header.e_machine);
  struct start start = {.architecture = machine ? machine->name : "ARCHITECTURE"};
  start.loader = loader && path_resolve(arena, root, loader, &file) ? file.path : NULL;
  start.lacks_loader = loader && !start.loader;
  start.kind = start.loader ? START_WITH_LOADER : START_PLAINLY;
  if (!is_native(image.header.e_machine))
    start.kind = START_EMULATED;
  image_close(&image);
  return start;
}

enum start_kind start_kind_of(const char *root, const char *program) {
  struct arena scratch = {0};
  enum start_kind kind = examine(root, program, &scratch).kind;
  arena_release(&scratch);
  return kind;
}

bool runs_in_chroot(const char *root, const char *program) {
  struct arena scratch = {0};
  struct start start = examine(root, program, &scratch);
  arena_release(&scratch);
  return start.kind == START_WITH_LOADER || (start.kind == START_PLAINLY && !start.lacks_loader);
}

static const char *folders_of(const char *root, const text_vector *libraries, struct arena *arena) {
  text_vector folders = {0};
  vector_each (library, libraries)
    vector_push(arena, &folders, path_folder(arena, path_join(arena, root, *library)));
  texts_sort(&folders);
  return quoted_for_shell(arena, texts_join(arena, &folders, folders.count, ":"));
}

const char *library_path_setting(const char *root, const text_vector *libraries,
                                 struct arena *arena) {
  return arena_format(arena, "LD_LIBRARY_PATH=%s", folders_of(root, libraries, arena));
}

const char *start_from_outside(const char *root, const char *program, const text_vector *libraries,
                               struct arena *arena) {
  struct start start = examine(root, program, arena);
  const char *path = quoted_for_shell(arena, path_join(arena, root, program));
  if (start.kind == START_EMULATED)
    return arena_format(arena, "qemu-%s -L %s %s", start.architecture,
                        quoted_for_shell(arena, root), path);
  if (!libraries->count)
    return path;
  if (!start.loader)
    return arena_format(arena, "%s %s", library_path_setting(root, libraries, arena), path);
  return arena_format(arena, "%s --library-path %s %s",
                      quoted_for_shell(arena, path_join(arena, root, start.loader)),
                      folders_of(root, libraries, arena), path);
}
