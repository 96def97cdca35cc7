#include "worker/debug/products.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/kernel.h"
#include "common/wire/frame.h"

enum {
  MOST_SENT_BYTES = FRAME_SIZE_LIMIT - (1 << 20), // The rest of the reply needs room too.
};

int memory_file_create(struct error *error) {
  int file = memory_file_open("debug data");
  if (file < 0)
    error_set_errno(error, "cannot make a file in memory");
  return file;
}

struct product product_create(const char *folder, struct arena *arena, struct error *error) {
  char *path = folder ? arena_format(arena, "%s/XXXXXX", folder) : NULL;
  int file = path ? mkostemp(path, O_CLOEXEC) : -1;
  return file < 0 ? (struct product){memory_file_create(error), NULL}
                  : (struct product){file, path};
}

bool product_close(struct product product, bool is_sound, struct error *error) {
  if (product.descriptor >= 0 && close(product.descriptor) && is_sound)
    return fail_errno(error, "cannot write");
  return is_sound;
}

static bool read_part(int file, uint64_t start, uint64_t end, struct arena *arena,
                      struct bytes *part, struct error *error) {
  uint8_t *data = arena_grow(arena, NULL, 0, end - start);
  *part = (struct bytes){data, end - start};
  return read_exactly(file, start, data, part->size, error);
}

bool product_describe(struct product product, uint64_t start, struct arena *arena,
                      struct debug_reply *reply, struct file_ending *ending, struct error *error) {
  int file = product.descriptor;
  struct stat status;
  if (fstat(file, &status))
    return fail_errno(error, "cannot read");
  uint64_t end = (uint64_t)status.st_size;
  uint64_t sent = reply->output.content.size + reply->debug_file.content.size;
  if (!product.path && sent + end - start > MOST_SENT_BYTES) {
    reply->is_too_large = true;
    return true;
  }
  *ending = (struct file_ending){.start = start, .path = product.path};
  return read_part(file, 0, sizeof(Elf64_Ehdr), arena, &ending->header, error) &&
         (product.path || read_part(file, start, end, arena, &ending->content, error));
}
