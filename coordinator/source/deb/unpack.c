#include "coordinator/source/deb/deb.h"

#include <fcntl.h>
#include <md5.h>
#include <string.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/elf/image.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/source/deb/control.h"
#include "coordinator/source/deb/reader.h"

#define MOST_UNPACKED_GIBIBYTES 32

struct unpacker {
  struct deb_reader reader;
  const char *tree;
  struct arena *arena;
  struct deb_contents *contents;
  checksum_vector checksums;
  uint64_t unpacked;
  struct error *error;
};

static bool read_control_file(struct unpacker *unpacker, struct archive_entry *entry,
                              const char **control) {
  const char *md5sums = NULL;
  if (deb_is_named(entry, "control"))
    return deb_read_text(&unpacker->reader, unpacker->arena, control, unpacker->error);
  if (!deb_is_named(entry, "md5sums"))
    return true;
  if (!deb_read_text(&unpacker->reader, unpacker->arena, &md5sums, unpacker->error))
    return false;
  unpacker->checksums = md5sums_read(md5sums, unpacker->arena);
  return true;
}

static bool read_control(struct unpacker *unpacker) {
  const char *control = NULL;
  struct archive_entry *entry = NULL;
  do {
    if (!deb_next(&unpacker->reader, &entry, unpacker->error) ||
        (entry && !read_control_file(unpacker, entry, &control)))
      return false;
  } while (entry);
  if (!control)
    return fail(unpacker->error, DAMAGED "it has no control file");
  if (!control_check(control, unpacker->arena, unpacker->error))
    return fail_within(unpacker->error, DAMAGED "control");
  unpacker->contents->version = control_field(control, "Version", unpacker->arena);
  return true;
}

// The output gets a new sum, after which `dpkg --verify` could no longer find the damage.
static bool check_sum(struct unpacker *unpacker, const char *path, const char *md5) {
  const char *listed = checksum_of(&unpacker->checksums, path);
  return !listed || !strcasecmp(listed, md5) ||
         fail(unpacker->error, DAMAGED "%s does not match its line in md5sums", path);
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
  MD5_CTX sum;
  MD5Init(&sum);
  for (uint64_t offset = 0; sound && bytes.size;) {
    sound = file_write_at(descriptor, offset, bytes, error);
    MD5Update(&sum, bytes.data, bytes.size);
    offset += bytes.size;
    sound = sound && deb_read(&unpacker->reader, room, sizeof room, &bytes, error);
  }
  if (close(descriptor) && sound)
    return fail_errno(error, "cannot unpack %s", path);
  char md5[MD5_DIGEST_STRING_LENGTH];
  return sound && check_sum(unpacker, path, MD5End(&sum, md5));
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
                  deb_open_tar(&unpacker.reader, DEB_CONTROL, error) && read_control(&unpacker) &&
                  deb_open_tar(&unpacker.reader, DEB_DATA, error) && unpack_data(&unpacker);
  deb_close(&unpacker.reader);
  return unpacked;
}

const char *deb_output_path(const char *path, const char *version_suffix, struct arena *arena) {
  const char *first = strchr(path_name(path), '_');
  const char *last = strrchr(path_name(path), '_');
  if (first == last)
    return path;
  const char *stem = arena_format(arena, "%.*s", (int)(last - path), path);
  return arena_format(arena, "%s%s", version_with_suffix(stem, version_suffix, arena), last);
}
