#include "coordinator/batch/systems.h"

#include "coordinator/files/path.h"

struct input_file locate_member(const struct shelved_package *shelved,
                                const struct packed_image *image, struct arena *arena,
                                const char **tree) {
  const char *folder = "";
  vector_each (system, &shelved->contents.systems)
    if (path_inside(image->path, system->folder))
      folder = system->folder;
  *tree = *folder ? path_join(arena, shelved->tree, folder) : shelved->tree;
  struct input_file file = {path_inside(image->path, folder), .status.st_size = (off_t)image->size};
  vector_each (name, &image->hard_links)
    vector_push(arena, &file.hard_links, path_inside(*name, folder));
  return file;
}
