#include "coordinator/package/deb.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/elf/image.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/package/control.h"
#include "coordinator/package/reader.h"

#define MOST_UNPACKED_GIBIBYTES 32

struct unpacker {
  struct deb_reader reader;
  const char *tree;
  struct arena *arena;
  struct deb_contents *contents;
  uint64_t unpacked;
  struct error *error;
};

static bool read_version(struct unpacker *unpacker) {
  struct deb_reader *reader = &unpacker->reader;
  for (struct archive_entry *entry; deb_next(reader, &entry, unpacker->error);) {
    if (!entry)
      return fail(unpacker->error, "the package is damaged: it has no control file");
    const char *control = NULL;
    if (strcmp(path_name(archive_entry_pathname(entry)), "control") != 0)
      continue;
    if (!deb_read_text(reader, unpacker->arena, &control, unpacker->error))
      return false;
    unpacker->contents->version = control_field(control, "Version", unpacker->arena);
    return control_rewrite(control, "", 0, unpacker->arena) ||
           fail(unpacker->error, "the package is damaged: it lacks a name or a version");
  }
  return false;
}

// An image that has one of these beside it checks its own bytes, and is to be refused.
static bool is_checksum_file(const char *path) {
  const char *suffix = strrchr(path, '.');
  return suffix && (!strcmp(suffix, ".chk") || !strcmp(suffix, ".hmac"));
}

static bool extract(struct unpacker *unpacker, const char *path, mode_t mode, struct bytes start,
                    struct arena *scratch) {
  struct error *error = unpacker->error;
  const char *place = path_join(scratch, unpacker->tree, path);
  if (!folder_make(path_folder(scratch, place), error))
    return false;
  int descriptor = open(place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0)
    return fail_errno(error, "cannot unpack %s", path);
  fchmod(descriptor, (mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
  uint8_t room[PACKAGE_CHUNK_SIZE];
  bool sound = true;
  struct bytes bytes = start;
  for (uint64_t offset = 0; sound && bytes.size;) {
    sound = file_write_at(descriptor, offset, bytes, error);
    offset += bytes.size;
    sound = sound && deb_read(&unpacker->reader, room, sizeof room, &bytes, error);
  }
  close(descriptor);
  return sound;
}

static void add_hard_link(struct unpacker *unpacker, const char *path, const char *target) {
  vector_each (image, &unpacker->contents->images)
    if (target && !strcmp(image->path, target))
      vector_push(unpacker->arena, &image->hard_links, arena_text(unpacker->arena, path));
}

static bool unpack_entry(struct unpacker *unpacker, struct archive_entry *entry,
                         struct arena *scratch) {
  const char *path = deb_clean_path(scratch, archive_entry_pathname(entry));
  uint64_t size = (uint64_t)archive_entry_size(entry);
  if (!path)
    return fail(unpacker->error, "the package's file %s lies outside the root",
                archive_entry_pathname(entry));
  unpacker->unpacked = add_saturating(unpacker->unpacked, size);
  if (unpacker->unpacked >> 30 >= MOST_UNPACKED_GIBIBYTES)
    return fail(unpacker->error, "its files exceed the limit of %d GiB", MOST_UNPACKED_GIBIBYTES);
  if (archive_entry_hardlink(entry)) {
    add_hard_link(unpacker, path, deb_clean_path(scratch, archive_entry_hardlink(entry)));
    return true;
  }
  uint8_t room[sizeof(Elf64_Ehdr)];
  struct bytes start;
  if (!deb_read(&unpacker->reader, room, sizeof room, &start, unpacker->error))
    return false;
  bool is_image = image_kind_of(start) == IMAGE_LOADABLE;
  if (is_image)
    vector_push(unpacker->arena, &unpacker->contents->images,
                (struct deb_image){.path = arena_text(unpacker->arena, path), .size = size});
  return !(is_image || is_checksum_file(path)) ||
         extract(unpacker, path, archive_entry_perm(entry), start, scratch);
}

static bool unpack_data(struct unpacker *unpacker) {
  for (struct archive_entry *entry; deb_next(&unpacker->reader, &entry, unpacker->error);) {
    if (!entry)
      return true;
    struct arena scratch = {0};
    bool unpacked = unpack_entry(unpacker, entry, &scratch);
    arena_release(&scratch);
    if (!unpacked)
      return false;
  }
  return false;
}

bool deb_unpack(const char *package, const char *tree, struct arena *arena,
                struct deb_contents *contents, struct error *error) {
  *contents = (struct deb_contents){0};
  struct unpacker unpacker = {.tree = tree, .arena = arena, .contents = contents, .error = error};
  bool unpacked = deb_open(&unpacker.reader, package, error) &&
                  deb_open_tar(&unpacker.reader, "control.tar", error) && read_version(&unpacker) &&
                  deb_open_tar(&unpacker.reader, "data.tar", error) && unpack_data(&unpacker);
  deb_close(&unpacker.reader);
  return unpacked;
}

const char *deb_output_path(const char *path, const char *version_suffix, struct arena *arena) {
  const char *first = strchr(path_name(path), '_');
  const char *last = strrchr(path_name(path), '_');
  if (first == last)
    return path;
  return arena_format(arena, "%.*s%s%s", (int)(last - path), path, version_suffix, last);
}
