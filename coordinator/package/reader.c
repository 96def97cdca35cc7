#include "coordinator/package/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/files/path.h"

enum {
  LARGEST_CONTROL_FILE = 256 << 20,
};

static bool damaged(struct archive *archive, struct error *error) {
  const char *cause = archive_error_string(archive);
  return fail(error, "the package is damaged: %s", cause ? cause : "it ends early");
}

bool deb_open(struct deb_reader *reader, const char *path, struct error *error) {
  reader->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  reader->outer = reader->tar = NULL;
  if (reader->descriptor < 0)
    return fail_errno(error, "cannot open");
  reader->outer = archive_read_new();
  archive_read_support_format_ar(reader->outer);
  return !archive_read_open_fd(reader->outer, reader->descriptor, PACKAGE_CHUNK_SIZE) ||
         damaged(reader->outer, error);
}

void deb_close(struct deb_reader *reader) {
  archive_read_free(reader->tar);
  archive_read_free(reader->outer);
  if (reader->descriptor >= 0)
    close(reader->descriptor);
}

static la_ssize_t read_member(struct archive *tar, void *context, const void **data) {
  struct deb_reader *reader = context;
  *data = reader->chunk;
  la_ssize_t size = archive_read_data(reader->outer, reader->chunk, sizeof reader->chunk);
  if (size < 0)
    archive_set_error(tar, EIO, "it ends early");
  return size;
}

bool deb_open_tar(struct deb_reader *reader, const char *prefix, struct error *error) {
  archive_read_free(reader->tar);
  reader->tar = NULL;
  for (const char *name = ""; !name || strncmp(name, prefix, strlen(prefix)) != 0;
       name = archive_entry_pathname(reader->member)) {
    int status = archive_read_next_header(reader->outer, &reader->member);
    if (status == ARCHIVE_EOF)
      return fail(error, "the package is damaged: it has no %s", prefix);
    if (status != ARCHIVE_OK)
      return damaged(reader->outer, error);
  }
  reader->tar = archive_read_new();
  archive_read_support_format_tar(reader->tar);
  archive_read_support_filter_gzip(reader->tar);
  archive_read_support_filter_bzip2(reader->tar);
  archive_read_support_filter_lzma(reader->tar);
  archive_read_support_filter_xz(reader->tar);
  archive_read_support_filter_zstd(reader->tar);
  return !archive_read_open(reader->tar, reader, NULL, read_member, NULL) ||
         damaged(reader->tar, error);
}

bool deb_next(struct deb_reader *reader, struct archive_entry **entry, struct error *error) {
  int status = archive_read_next_header(reader->tar, entry);
  if (status == ARCHIVE_EOF) {
    *entry = NULL;
    return true;
  }
  // A warning is for a name that is not in the locale's character set, and is kept as bytes.
  return ((status == ARCHIVE_OK || status == ARCHIVE_WARN) && archive_entry_pathname(*entry)) ||
         damaged(reader->tar, error);
}

bool deb_read(struct deb_reader *reader, uint8_t *room, size_t size, struct bytes *bytes,
              struct error *error) {
  la_ssize_t got = archive_read_data(reader->tar, room, size);
  *bytes = (struct bytes){room, got < 0 ? 0 : (size_t)got};
  return got >= 0 || damaged(reader->tar, error);
}

bool deb_read_text(struct deb_reader *reader, struct arena *arena, const char **text,
                   struct error *error) {
  struct buffer buffer = {.arena = arena};
  uint8_t room[PACKAGE_CHUNK_SIZE];
  for (struct bytes bytes; buffer.size <= LARGEST_CONTROL_FILE;) {
    if (!deb_read(reader, room, sizeof room, &bytes, error))
      return false;
    if (!bytes.size) {
      buffer_text(&buffer, "");
      *text = (const char *)buffer.data;
      return true;
    }
    buffer_append(&buffer, bytes.data, bytes.size);
  }
  return fail(error, "a control file exceeds the limit of %d MiB", LARGEST_CONTROL_FILE >> 20);
}

const char *deb_clean_path(struct arena *arena, const char *name) {
  text_vector components = path_components(arena, name);
  const char *path = "";
  vector_each (component, &components) {
    if (!strcmp(*component, ".."))
      return NULL;
    path = path_join(arena, path, *component);
  }
  return path;
}
