#include "coordinator/source/deb/reader.h"

#include <ar.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"

enum {
  LARGEST_CONTROL_FILE = 256 << 20,
  LONGEST_FORMAT_VERSION = 32,
};

static const char *const part_names[] = {[DEB_CONTROL] = "control.tar", [DEB_DATA] = "data.tar"};

static const struct {
  const char *extension;
  int filter;
  bool is_for_data_only;
} compressions[] = {
    {"", ARCHIVE_FILTER_NONE, false},     {".gz", ARCHIVE_FILTER_GZIP, false},
    {".xz", ARCHIVE_FILTER_XZ, false},    {".zst", ARCHIVE_FILTER_ZSTD, false},
    {".bz2", ARCHIVE_FILTER_BZIP2, true}, {".lzma", ARCHIVE_FILTER_LZMA, true},
};

static bool damaged(struct archive *archive, struct error *error) {
  return fail(error, DAMAGED "%s", archive_cause(archive));
}

// Damage below the tar archive is the cause of whatever that complains of.
static bool damaged_part(const struct deb_reader *reader, struct error *error) {
  const char *below = reader->member.damage.text;
  return fail(error, DAMAGED "%s: %s", part_names[reader->part],
              *below ? below : archive_cause(reader->tar));
}

// libarchive reads a size up to its first stray character, and takes names in forms that dpkg does
// not.
static bool has_plain_header(const struct deb_reader *reader) {
  struct ar_hdr header;
  off_t place = archive_filter_bytes(reader->outer, -1) - (off_t)sizeof header;
  if (pread(reader->descriptor, &header, sizeof header, place) != sizeof header ||
      memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0)
    return false;
  char size[sizeof header.ar_size + 1] = "";
  memcpy(size, header.ar_size, sizeof header.ar_size);
  const char *digits = size + strspn(size, " ");
  size_t length = strspn(digits, DIGITS);
  return digits[length] == ' ' || digits + length == size + sizeof header.ar_size;
}

static const char *next_member(struct deb_reader *reader, const char *wanted, struct error *error) {
  int status = archive_read_next_header(reader->outer, &reader->header);
  const char *name = status == ARCHIVE_OK ? archive_entry_pathname(reader->header) : NULL;
  if (status == ARCHIVE_EOF)
    error_set(error, DAMAGED "it has no %s", wanted);
  else if (!name)
    damaged(reader->outer, error);
  else if (!has_plain_header(reader))
    error_set(error, DAMAGED "the header of %s is malformed", name);
  else
    return name;
  return NULL;
}

// A later minor version, and further lines, are to be ignored.
static bool check_format_version(struct deb_reader *reader, struct error *error) {
  const char *name = next_member(reader, "debian-binary", error);
  if (!name)
    return false;
  if (strcmp(name, "debian-binary") != 0)
    return fail(error, DAMAGED "it starts with %s, not debian-binary", name);
  char text[LONGEST_FORMAT_VERSION + 1] = "";
  if (archive_read_data(reader->outer, text, LONGEST_FORMAT_VERSION) < 0)
    return damaged(reader->outer, error);
  const char *minor = text + strlen("2.");
  size_t digits = strspn(minor, DIGITS);
  return (!strncmp(text, "2.", strlen("2.")) && digits && minor[digits] == '\n') ||
         fail(error, "its debian-binary is not a line with a format version of 2.x");
}

bool deb_open(struct deb_reader *reader, const char *path, struct error *error) {
  *reader = (struct deb_reader){.descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (reader->descriptor < 0)
    return fail_errno(error, "cannot open");
  reader->outer = archive_read_new();
  if (!reader->outer)
    return fail(error, "out of memory");
  if (archive_read_support_format_ar(reader->outer) ||
      archive_read_open_fd(reader->outer, reader->descriptor, PACKAGE_BLOCK_SIZE))
    return damaged(reader->outer, error);
  return check_format_version(reader, error);
}

static void close_part(struct deb_reader *reader) {
  archive_read_free(reader->tar);
  reader->tar = NULL;
  member_close(&reader->member);
}

void deb_close(struct deb_reader *reader) {
  close_part(reader);
  archive_read_free(reader->outer);
  if (reader->descriptor >= 0)
    close(reader->descriptor);
}

// Only members whose names start with an underscore may come before a part.
static bool find_part(struct deb_reader *reader, struct error *error) {
  const char *wanted = part_names[reader->part];
  const char *name = NULL;
  do
    name = next_member(reader, wanted, error);
  while (name && *name == '_');
  if (!name)
    return false;
  if (strncmp(name, wanted, strlen(wanted)) != 0)
    return fail(error, DAMAGED "it has %s where %s should be", name, wanted);
  for (size_t i = 0; i < COUNT_OF(compressions); i++) {
    reader->filter = compressions[i].filter;
    if (!strcmp(name + strlen(wanted), compressions[i].extension) &&
        (reader->part == DEB_DATA || !compressions[i].is_for_data_only))
      return true;
  }
  return fail(error, "its %s has a compression that dpkg does not read there", name);
}

static la_ssize_t read_plain(struct archive *tar, void *member, const void **data) {
  (void)tar;
  struct bytes bytes;
  bool sound = member_read(member, &bytes);
  *data = bytes.data;
  return sound ? (la_ssize_t)bytes.size : ARCHIVE_FATAL;
}

bool deb_open_tar(struct deb_reader *reader, enum deb_part part, struct error *error) {
  close_part(reader);
  reader->part = part;
  if (!find_part(reader, error))
    return false;
  reader->tar = archive_read_new();
  if (!reader->tar)
    return fail(error, "out of memory");
  return (member_open(&reader->member, reader->outer, reader->filter) &&
          !archive_read_support_format_tar(reader->tar) &&
          !archive_read_open(reader->tar, &reader->member, NULL, read_plain, NULL)) ||
         damaged_part(reader, error);
}

static bool finish_part(struct deb_reader *reader, struct error *error) {
  for (struct bytes bytes; member_read(&reader->member, &bytes);)
    if (!bytes.size)
      return true;
  return damaged_part(reader, error);
}

// dpkg leaves the control archive to tar, but installs the data by itself.
static bool is_installable(const struct deb_reader *reader, struct archive_entry *entry) {
  return reader->part == DEB_CONTROL ||
         (archive_format(reader->tar) != ARCHIVE_FORMAT_TAR_PAX_INTERCHANGE &&
          !archive_entry_sparse_count(entry));
}

bool deb_next(struct deb_reader *reader, struct archive_entry **entry, struct error *error) {
  int status = archive_read_next_header(reader->tar, entry);
  if (status == ARCHIVE_EOF) {
    *entry = NULL;
    return finish_part(reader, error);
  }
  if (status >= ARCHIVE_WARN && !is_installable(reader, *entry))
    return fail(error, "its data.tar has pax headers or sparse files, which dpkg cannot install");
  return (status == ARCHIVE_OK && archive_entry_pathname(*entry)) || damaged_part(reader, error);
}

bool deb_read(struct deb_reader *reader, uint8_t *room, size_t size, struct bytes *bytes,
              struct error *error) {
  la_ssize_t got = archive_read_data(reader->tar, room, size);
  *bytes = (struct bytes){room, got < 0 ? 0 : (size_t)got};
  return got >= 0 || damaged_part(reader, error);
}

bool deb_is_named(struct archive_entry *entry, const char *name) {
  struct arena arena = {0};
  const char *path = packed_path(&arena, archive_entry_pathname(entry));
  bool is_named = path && !strcmp(path, name);
  arena_release(&arena);
  return is_named;
}

bool deb_read_text(struct deb_reader *reader, struct arena *arena, const char **text,
                   struct error *error) {
  struct buffer buffer = {.arena = arena};
  uint8_t room[PACKAGE_BLOCK_SIZE];
  for (struct bytes bytes; buffer.size <= LARGEST_CONTROL_FILE;) {
    if (!deb_read(reader, room, sizeof room, &bytes, error))
      return false;
    if (!bytes.size) {
      buffer_text(&buffer, "");
      *text = (const char *)buffer.data;
      return strlen(*text) + 1 == buffer.size ||
             fail(error, DAMAGED "a control file holds a zero byte");
    }
    buffer_append(&buffer, bytes.data, bytes.size);
  }
  return fail(error, "a control file exceeds the limit of %d MiB", LARGEST_CONTROL_FILE >> 20);
}
