#include "coordinator/source/container/layer.h"

#include <unistd.h>

#include "common/base/file.h"

enum {
  // Real images unpack to some three times their size, and bombs to a thousand times and more.
  FREE_GIBIBYTES = 1,
  GREATEST_EXPANSION = 100,
  MOST_GIBIBYTES = 32,
  LONGEST_PADDING = 16 << 20,
  MAGIC_SIZE = 4,
};

static const struct {
  const char *magic;
  int filter;
} compressions[] = {
    {"\x1f\x8b\x08", ARCHIVE_FILTER_GZIP},
    {"\x28\xb5\x2f\xfd", ARCHIVE_FILTER_ZSTD},
    {"\x50\x2a\x4d\x18", ARCHIVE_FILTER_ZSTD}, // A frame that is to be skipped.
    {"\xfd\x37\x7a\x58", ARCHIVE_FILTER_XZ},
};

// A libarchive that was built without zstd warns that it will run the program of that name.
bool support_compressions(struct archive *reader) {
  return !archive_read_support_filter_gzip(reader) &&
         archive_read_support_filter_zstd(reader) >= ARCHIVE_WARN &&
         !archive_read_support_filter_xz(reader);
}

int layer_filter(const struct bundle *bundle, const struct layer *layer) {
  uint8_t start[MAGIC_SIZE];
  struct error ignored;
  if (layer->file->size < sizeof start ||
      !read_exactly(bundle->descriptor, layer->file->offset, start, sizeof start, &ignored))
    return ARCHIVE_FILTER_NONE;
  for (size_t i = 0; i < COUNT_OF(compressions); i++)
    if (bytes_start_with((struct bytes){start, sizeof start}, compressions[i].magic))
      return compressions[i].filter;
  return ARCHIVE_FILTER_NONE;
}

uint64_t layer_allowance(const struct bundle *bundle) {
  const uint64_t most = (uint64_t)MOST_GIBIBYTES << 30;
  return min_u64(
      ((uint64_t)FREE_GIBIBYTES << 30) + GREATEST_EXPANSION * min_u64(bundle->size, most), most);
}

static bool is_too_large(struct error *error) {
  return fail(error,
              "its layers unpack to more than the limit: %d GiB and %d times the archive's size, "
              "and at most %d GiB",
              FREE_GIBIBYTES, GREATEST_EXPANSION, MOST_GIBIBYTES);
}

static bool is_damaged(const struct layer_reader *reader, const char *cause, struct error *error) {
  if (*reader->trouble.text)
    *error = reader->trouble;
  else
    error_set(error, DAMAGED_IMAGE "the layer %s: %s", reader->layer->file->name, cause);
  return false;
}

static la_ssize_t read_stored(struct archive *archive, void *context, const void **data) {
  (void)archive;
  struct layer_reader *reader = context;
  const struct bundled_file *file = reader->layer->file;
  size_t size = min_u64(file->size - reader->stored_size, sizeof reader->stored);
  if (!read_exactly(reader->bundle->descriptor, file->offset + reader->stored_size, reader->stored,
                    size, &reader->trouble))
    return ARCHIVE_FATAL;
  reader->stored_size += size;
  *data = reader->stored;
  return (la_ssize_t)size;
}

static bool read_plain(struct layer_reader *reader, struct bytes *bytes) {
  const void *data = reader->plain;
  la_ssize_t size = reader->raw
                        ? archive_read_data(reader->raw, reader->plain, sizeof reader->plain)
                        : read_stored(NULL, reader, &data);
  if (size < 0)
    return reader->raw && is_damaged(reader, tar_trouble(reader->raw), &reader->trouble);
  *bytes = (struct bytes){data, (size_t)size};
  reader->plain_size += bytes->size;
  reader->has_ended = !size;
  if (!reader->allowance)
    return true;
  if (bytes->size > *reader->allowance)
    return is_too_large(&reader->trouble);
  *reader->allowance -= bytes->size;
  hasher_add(&reader->hasher, *bytes);
  return true;
}

// Some builders leave out the padding after the last file, and the blocks that mark the end. Go's
// tar reader, which all runtimes use, does not mind.
static la_ssize_t read_padded(struct archive *archive, void *context, const void **data) {
  (void)archive;
  struct layer_reader *reader = context;
  struct bytes bytes;
  if (reader->has_ended)
    return 0;
  if (!read_plain(reader, &bytes))
    return ARCHIVE_FATAL;
  if (!bytes.size) {
    bytes = (struct bytes){reader->plain, 3 * TAR_BLOCK_SIZE - reader->plain_size % TAR_BLOCK_SIZE};
    memset(reader->plain, 0, bytes.size);
  }
  *data = bytes.data;
  return (la_ssize_t)bytes.size;
}

static bool open_raw(struct layer_reader *reader, struct error *error) {
  struct archive *raw = reader->raw = archive_read_new();
  struct archive_entry *entry = NULL;
  if (!raw)
    return fail(error, "out of memory");
  if (archive_read_support_format_raw(raw) || archive_read_support_format_empty(raw) ||
      !support_compressions(raw) || archive_read_open(raw, reader, NULL, read_stored, NULL))
    return is_damaged(reader, tar_trouble(raw), error);
  int status = archive_read_next_header(raw, &entry);
  reader->has_ended = status == ARCHIVE_EOF;
  return status >= ARCHIVE_OK || is_damaged(reader, tar_trouble(raw), error);
}

bool layer_open(struct layer_reader *reader, struct bundle *bundle, const struct layer *layer,
                uint64_t *allowance, struct error *error) {
  *reader = (struct layer_reader){bundle, layer, allowance, .tar = archive_read_new()};
  hasher_start(&reader->hasher, layer->diff_id);
  int filter = layer_filter(bundle, layer);
  if (!reader->tar)
    return fail(error, "out of memory");
  if (filter != ARCHIVE_FILTER_NONE &&
      !(bundle_verify(bundle, layer->file, error) && open_raw(reader, error)))
    return false;
  return !(archive_read_support_format_tar(reader->tar) ||
           archive_read_support_format_empty(reader->tar) ||
           archive_read_open(reader->tar, reader, NULL, read_padded, NULL)) ||
         is_damaged(reader, tar_trouble(reader->tar), error);
}

void layer_close(struct layer_reader *reader) {
  archive_read_free(reader->tar);
  archive_read_free(reader->raw);
}

static bool check_digest(struct layer_reader *reader, struct error *error) {
  const uint64_t latest_end = reader->plain_size + LONGEST_PADDING;
  for (struct bytes bytes; !reader->has_ended;) {
    if (!read_plain(reader, &bytes) || reader->plain_size > latest_end)
      return is_damaged(reader, "it goes on far beyond its last file", error);
  }
  if (reader->content_end > reader->plain_size)
    return is_damaged(reader, "it ends in the middle of a file", error);
  struct arena *arena = &reader->bundle->arena;
  struct bundled_file *file = reader->layer->file;
  const char *digest = hasher_finish(&reader->hasher, arena);
  const char *promised = digest_in_name(file->name, arena);
  file->is_verified |= !reader->raw && promised && !strcmp(promised, digest);
  return !strcmp(digest, reader->layer->diff_id) ||
         is_damaged(reader, "it does not match its digest in the configuration", error);
}

// libarchive warns of any name beyond ASCII, and then gives its bytes as they are.
bool layer_next(struct layer_reader *reader, struct archive_entry **entry, struct error *error) {
  int status = archive_read_next_header(reader->tar, entry);
  if (status == ARCHIVE_EOF) {
    *entry = NULL;
    return !reader->allowance || check_digest(reader, error);
  }
  if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !archive_entry_pathname(*entry))
    return is_damaged(reader, tar_trouble(reader->tar), error);
  uint64_t size = (uint64_t)archive_entry_size(*entry);
  bool is_sparse = archive_entry_sparse_count(*entry);
  reader->content_end = (uint64_t)archive_filter_bytes(reader->tar, 0) + (is_sparse ? 0 : size);
  if (!reader->allowance)
    return true;
  if (size > *reader->allowance)
    return is_too_large(error);
  if (is_sparse)
    *reader->allowance -= size;
  return true;
}

bool layer_read(void *context, uint8_t *room, size_t size, struct bytes *bytes,
                struct error *error) {
  struct layer_reader *reader = context;
  la_ssize_t got = archive_read_data(reader->tar, room, size);
  *bytes = (struct bytes){room, got < 0 ? 0 : (size_t)got};
  return got >= 0 || is_damaged(reader, tar_trouble(reader->tar), error);
}
