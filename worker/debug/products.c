#include "worker/debug/products.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int memory_file_create(struct error *error) {
  int file = memfd_create("debug data", MFD_CLOEXEC);
  if (file < 0)
    error_set_errno(error, "cannot make a file in memory");
  return file;
}

struct product product_create(const char *folder, struct arena *arena, struct error *error) {
  if (!folder)
    return (struct product){memory_file_create(error), NULL};
  char *path = arena_format(arena, "%s/XXXXXX", folder);
  int file = mkostemp(path, O_CLOEXEC);
  if (file < 0)
    error_set_errno(error, "a worker cannot create a file in the state folder");
  return (struct product){file, path};
}

bool product_close(struct product product, bool is_sound, struct error *error) {
  if (product.descriptor >= 0 && close(product.descriptor) && is_sound)
    return fail_errno(error, "cannot write");
  return is_sound;
}

bool product_write(const char *folder, struct bytes content, struct arena *arena, const char **path,
                   struct error *error) {
  if (!content.size)
    return true;
  struct product product = product_create(folder, arena, error);
  *path = product.path;
  bool is_written = product.descriptor >= 0 && file_write_at(product.descriptor, 0, content, error);
  return product_close(product, is_written, error);
}

static bool read_part(int file, uint64_t start, uint64_t end, struct arena *arena,
                      struct bytes *part, struct error *error) {
  uint8_t *data = arena_grow(arena, NULL, 0, end - start);
  *part = (struct bytes){data, end - start};
  return read_exactly(file, start, data, part->size, error);
}

bool product_describe(struct product product, uint64_t start, struct arena *arena,
                      struct file_ending *ending, struct error *error) {
  int file = product.descriptor;
  struct stat status;
  if (fstat(file, &status))
    return fail_errno(error, "cannot read");
  *ending = (struct file_ending){.start = start, .path = product.path};
  return read_part(file, 0, sizeof(Elf64_Ehdr), arena, &ending->header, error) &&
         (product.path ||
          read_part(file, start, (uint64_t)status.st_size, arena, &ending->content, error));
}
