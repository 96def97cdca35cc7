#include "coordinator/source/deb/deb.h"

#include <md5.h>
#include <string.h>

#include "coordinator/source/deb/control.h"
#include "coordinator/source/deb/reader.h"

struct unpacker {
  struct deb_reader reader;
  struct extraction *extraction;
  struct arena *arena;
  checksum_vector checksums;
  MD5_CTX sum; // Of what has been read of the current file.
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
  struct package_contents *contents = &unpacker->extraction->contents;
  struct arena *arena = unpacker->extraction->arena;
  contents->name = control_field(control, "Package", arena);
  contents->architecture = control_field(control, "Architecture", arena);
  contents->version = control_field(control, "Version", arena);
  return true;
}

static bool read_and_sum(void *context, uint8_t *room, size_t size, struct bytes *bytes,
                         struct error *error) {
  struct unpacker *unpacker = context;
  if (!deb_read(&unpacker->reader, room, size, bytes, error))
    return false;
  MD5Update(&unpacker->sum, bytes->data, bytes->size);
  return true;
}

// The output gets a new sum, after which `dpkg --verify` could no longer find the damage.
static bool check_sum(struct unpacker *unpacker, const char *name) {
  char md5[MD5_DIGEST_STRING_LENGTH];
  const char *path = packed_path(unpacker->arena, name);
  const char *listed = checksum_of(&unpacker->checksums, path);
  return !listed || !strcasecmp(listed, MD5End(&unpacker->sum, md5)) ||
         fail(unpacker->error, DAMAGED "%s does not match its line in md5sums", path);
}

static bool unpack_data(struct unpacker *unpacker) {
  for (struct archive_entry *entry; deb_next(&unpacker->reader, &entry, unpacker->error);) {
    if (!entry)
      return true;
    const struct packed_file file = {.name = archive_entry_pathname(entry),
                                     .size = (uint64_t)archive_entry_size(entry),
                                     .mode = archive_entry_mode(entry),
                                     .user = (uid_t)archive_entry_uid(entry),
                                     .group = (gid_t)archive_entry_gid(entry),
                                     .modified = archive_entry_mtime(entry),
                                     .target = archive_entry_symlink(entry),
                                     .same_as = archive_entry_hardlink(entry),
                                     .read = read_and_sum,
                                     .context = unpacker};
    bool taken = false;
    MD5Init(&unpacker->sum);
    if (!extract_file(unpacker->extraction, &file, &taken, unpacker->error) ||
        (taken && !check_sum(unpacker, file.name)))
      return false;
  }
  return false;
}

bool deb_list(const char *package, struct extraction *extraction, struct error *error) {
  struct arena scratch = {0};
  struct unpacker unpacker = {.extraction = extraction, .arena = &scratch, .error = error};
  bool listed = deb_open(&unpacker.reader, package, error) &&
                deb_open_tar(&unpacker.reader, DEB_CONTROL, error) && read_control(&unpacker) &&
                deb_open_tar(&unpacker.reader, DEB_DATA, error) && unpack_data(&unpacker);
  deb_close(&unpacker.reader);
  arena_release(&scratch);
  return listed;
}
