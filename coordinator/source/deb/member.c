#include "coordinator/source/deb/member.h"

enum {
  GZIP_WINDOW_BITS = MAX_WBITS + 16, // Asks zlib for gzip's header and trailer.
  GZIP_FIRST_BYTE = 0x1f,
};

const char *archive_cause(struct archive *archive) {
  const char *cause = archive_error_string(archive);
  return cause ? cause : "it ends early";
}

static bool damaged(struct member *member, const char *cause) {
  if (!*member->damage.text)
    error_set(&member->damage, "%s", cause);
  return false;
}

static la_ssize_t read_stored(struct archive *reader, void *context, const void **data) {
  (void)reader;
  struct member *member = context;
  *data = member->stored;
  la_ssize_t size = archive_read_data(member->outer, member->stored, sizeof member->stored);
  if (size < 0)
    damaged(member, archive_cause(member->outer));
  return size < 0 ? ARCHIVE_FATAL : size;
}

static bool refill_gzip(struct member *member) {
  if (member->gzip.avail_in)
    return true;
  const void *data = NULL;
  la_ssize_t size = read_stored(NULL, member, &data);
  member->gzip.next_in = member->stored;
  member->gzip.avail_in = size < 0 ? 0 : (uInt)size;
  return size >= 0;
}

// As for gzip itself, streams may follow one another, and anything else after one is padding.
static bool read_gzip(struct member *member, struct bytes *bytes) {
  z_stream *gzip = &member->gzip;
  gzip->next_out = member->plain;
  gzip->avail_out = sizeof member->plain;
  while (gzip->avail_out == sizeof member->plain) {
    if (!refill_gzip(member))
      return false;
    if (!member->is_within_gzip && (!gzip->avail_in || *gzip->next_in != GZIP_FIRST_BYTE))
      break;
    int status = inflate(gzip, Z_NO_FLUSH);
    member->is_within_gzip = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
      status = inflateReset(gzip);
    if (status != Z_OK)
      return damaged(member, gzip->msg ? gzip->msg : "its gzip stream ends early");
  }
  *bytes = (struct bytes){member->plain, sizeof member->plain - gzip->avail_out};
  return true;
}

// libarchive has a function for this only from 3.4 on.
static int support_filter(struct archive *raw, int filter) {
  switch (filter) {
  case ARCHIVE_FILTER_XZ:
    return archive_read_support_filter_xz(raw);
  case ARCHIVE_FILTER_ZSTD:
    return archive_read_support_filter_zstd(raw);
  case ARCHIVE_FILTER_BZIP2:
    return archive_read_support_filter_bzip2(raw);
  case ARCHIVE_FILTER_LZMA:
    return archive_read_support_filter_lzma(raw);
  default:
    return archive_read_support_filter_none(raw);
  }
}

static bool open_raw(struct member *member, int filter) {
  struct archive *raw = member->raw = archive_read_new();
  if (!raw)
    return damaged(member, "there is no memory to read it");
  struct archive_entry *entry = NULL;
  if (archive_read_support_format_raw(raw) || support_filter(raw, filter) < ARCHIVE_WARN ||
      archive_read_open(raw, member, NULL, read_stored, NULL) ||
      archive_read_next_header(raw, &entry))
    return damaged(member, archive_cause(raw));
  // The stored bytes count as a filter too.
  return archive_filter_count(raw) == (filter == ARCHIVE_FILTER_NONE ? 1 : 2) ||
         damaged(member, "it is not compressed as its name says");
}

bool member_open(struct member *member, struct archive *outer, int filter) {
  *member = (struct member){.outer = outer, .is_within_gzip = true};
  if (filter != ARCHIVE_FILTER_GZIP)
    return open_raw(member, filter);
  member->is_gzip = inflateInit2(&member->gzip, GZIP_WINDOW_BITS) == Z_OK;
  return member->is_gzip || damaged(member, "there is no memory to read it");
}

void member_close(struct member *member) {
  archive_read_free(member->raw);
  member->raw = NULL;
  if (member->is_gzip)
    inflateEnd(&member->gzip);
  member->is_gzip = false;
}

static bool read_raw(struct member *member, struct bytes *bytes) {
  la_ssize_t size = archive_read_data(member->raw, member->plain, sizeof member->plain);
  *bytes = (struct bytes){member->plain, size < 0 ? 0 : (size_t)size};
  return size >= 0 || damaged(member, archive_cause(member->raw));
}

// What follows the compressed stream must be there too.
static bool pass_rest(struct member *member) {
  member->has_ended = true;
  return !archive_read_data_skip(member->outer) || damaged(member, archive_cause(member->outer));
}

bool member_read(struct member *member, struct bytes *bytes) {
  *bytes = (struct bytes){0};
  if (member->has_ended || *member->damage.text)
    return !*member->damage.text;
  return (member->is_gzip ? read_gzip(member, bytes) : read_raw(member, bytes)) &&
         (bytes->size || pass_rest(member));
}
