#include "coordinator/trial/lent_shell.h"

#include "common/elf/image.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/mirror.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/libraries.h"

#define SHELL "/bin/sh"
#define LENT_FOLDER "/.bfarm-shell"

// Sets it to NULL for a static shell.
static bool find_loader(struct arena *arena, const char **loader, struct error *error) {
  struct image image;
  if (!image_open(SHELL, &image, error))
    return false;
  const Elf64_Phdr *segment = image_segment_of_type(&image, PT_INTERP);
  const char *path = segment ? string_at(image_bytes_at(&image, segment->p_vaddr), 0) : NULL;
  *loader = path ? arena_text(arena, path) : NULL;
  image_close(&image);
  return true;
}

// The loader is run by its name, and told where to look, so that the image's programs inherit
// nothing of this.
static bool copy_shell(const char *folder, struct arena *arena, text_vector *words,
                       struct error *error) {
  text_vector files = {0};
  text_vector missing = {0};
  const char *loader = NULL;
  if (!find_loader(arena, &loader, error) ||
      !find_libraries("/", &SHELL[1], arena, &files, &missing, error) ||
      !folder_make(folder, error))
    return false;
  chmod(folder, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
  vector_push(arena, &files, SHELL);
  if (loader) {
    vector_push(arena, &files, loader);
    vector_push(arena, words, path_join(arena, LENT_FOLDER, path_name(loader)));
    vector_push(arena, words, "--library-path");
    vector_push(arena, words, LENT_FOLDER);
  }
  vector_push(arena, words, LENT_FOLDER "/sh");
  vector_each (file, &files)
    if (!mirror_file(path_join(arena, "/", *file), path_join(arena, folder, path_name(*file)),
                     error))
      return false;
  return true;
}

bool lend_shell(const char *root, struct arena *arena, text_vector *words, struct error *error) {
  const char *folder = arena_format(arena, "%s" LENT_FOLDER, root);
  *words = (text_vector){0};
  folder_remove(folder);
  return copy_shell(folder, arena, words, error) ||
         fail_within(error, "the image has no " SHELL ", and this machine's cannot be lent to it");
}
