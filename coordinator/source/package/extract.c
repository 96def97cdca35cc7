#include "coordinator/source/package/extract.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/elf/image.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

#define MOST_UNPACKED_GIBIBYTES 32

const char *packed_path(struct arena *arena, const char *name) {
  return strstr(arena_format(arena, "/%s/", name), "/../") ? NULL : path_tidy(arena, name);
}

// An image that has one of these beside it checks its own bytes, and is to be refused.
static bool is_checksum_file(const char *path) {
  const char *suffix = strrchr(path, '.');
  return suffix && (!strcmp(suffix, ".chk") || !strcmp(suffix, ".hmac"));
}

static bool write_file(const char *tree, const char *path, const struct packed_file *file,
                       struct bytes bytes, struct arena *scratch, struct error *error) {
  const char *place = path_join(scratch, tree, path);
  if (!folder_make(path_folder(scratch, place), error))
    return false;
  int descriptor = open(place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0)
    return fail_errno(error, "cannot unpack %s", path);
  fchmod(descriptor, (file->mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
  uint8_t room[PACKAGE_BLOCK_SIZE];
  bool sound = true;
  for (uint64_t offset = 0; sound && bytes.size;) {
    sound = file_write_at(descriptor, offset, bytes, error);
    offset += bytes.size;
    sound = sound && file->read(file->context, room, sizeof room, &bytes, error);
  }
  if (close(descriptor) && sound)
    return fail_errno(error, "cannot unpack %s", path);
  return sound;
}

static void add_hard_link(struct extraction *extraction, const char *path, const char *target) {
  vector_each (image, &extraction->contents.images)
    if (target && !strcmp(image->path, target))
      vector_push(extraction->arena, &image->hard_links, arena_text(extraction->arena, path));
}

static bool consider_file(struct extraction *extraction, const struct packed_file *file,
                          bool *taken, struct arena *scratch, struct error *error) {
  const char *path = packed_path(scratch, file->name);
  if (!path)
    return fail(error, "the package's file %s lies outside the root", file->name);
  extraction->total_size = add_saturating(extraction->total_size, file->size);
  if (extraction->total_size >> 30 >= MOST_UNPACKED_GIBIBYTES)
    return fail(error, "its files exceed the limit of %d GiB", MOST_UNPACKED_GIBIBYTES);
  if (file->same_as) {
    add_hard_link(extraction, path, packed_path(scratch, file->same_as));
    return true;
  }
  uint8_t room[sizeof(Elf64_Ehdr)];
  struct bytes start;
  if (!file->read(file->context, room, sizeof room, &start, error))
    return false;
  bool is_image = image_kind_of(start) == IMAGE_LOADABLE;
  if (is_image)
    vector_push(extraction->arena, &extraction->contents.images,
                {.path = arena_text(extraction->arena, path), .size = file->size});
  *taken = is_image || is_checksum_file(path);
  return !*taken || write_file(extraction->tree, path, file, start, scratch, error);
}

bool extract_file(struct extraction *extraction, const struct packed_file *file, bool *taken,
                  struct error *error) {
  struct arena scratch = {0};
  *taken = false;
  bool done = consider_file(extraction, file, taken, &scratch, error);
  arena_release(&scratch);
  return done;
}
