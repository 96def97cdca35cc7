#include "coordinator/source/rpm/payload.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "common/base/file.h"
#include "common/base/parallel.h"
#include "coordinator/source/package/extract.h"
#include "coordinator/source/rpm/sum.h"

#define CPIO_MAGIC "070701"
// RPM's own form for files of 4 GiB and more, which gives only a row of the header.
#define STRIPPED_CPIO_MAGIC "07070X"
#define CPIO_TRAILER "TRAILER!!!"

enum {
  CPIO_ALIGNMENT = 4,
};

// What follows the magic, each in 8 hex digits.
enum cpio_field {
  CPIO_INODE,
  CPIO_MODE,
  CPIO_USER,
  CPIO_GROUP,
  CPIO_LINK_COUNT,
  CPIO_TIME,
  CPIO_SIZE,
  CPIO_DEVICE_MAJOR,
  CPIO_DEVICE_MINOR,
  CPIO_SPECIAL_MAJOR,
  CPIO_SPECIAL_MINOR,
  CPIO_NAME_SIZE,
  CPIO_CHECKSUM,
  CPIO_FIELD_COUNT,
};

struct writer {
  struct payload *payload;
  const rpm_file_vector *files;
  struct rpm_reader *original;
  struct arena *arena;
  uint64_t *new_rows; // For each row of the original.
  size_t next_row;    // All before it that are not regular files have been written.
  bool is_stripped;
  struct archive *compressor;
  struct sum sum;
  struct sum plain_sum;
  struct error refusal; // The disk's.
  struct error *error;
};

static bool unwritten(struct writer *writer) {
  const char *cause = archive_error_string(writer->compressor);
  if (!*writer->refusal.text)
    return fail(writer->error, "cannot compress the payload: %s", cause ? cause : "unknown error");
  *writer->error = writer->refusal;
  return false;
}

static la_ssize_t store(struct archive *compressor, void *context, const void *data, size_t size) {
  (void)compressor;
  struct writer *writer = context;
  struct payload *payload = writer->payload;
  struct bytes bytes = {data, size};
  if (!file_write_at(payload->descriptor, payload->size, bytes, &writer->refusal))
    return ARCHIVE_FATAL;
  sum_add(&writer->sum, bytes);
  payload->size += size;
  return (la_ssize_t)size;
}

static bool begin_compression(struct writer *writer, unsigned threads) {
  const struct compression *compression = writer->original->compression;
  struct archive *compressor = writer->compressor;
  if (archive_write_set_format_raw(compressor) ||
      archive_write_add_filter(compressor, compression->filter) < ARCHIVE_WARN ||
      archive_write_set_bytes_in_last_block(compressor, 1) ||
      (compression->level &&
       archive_write_set_filter_option(compressor, NULL, "compression-level", compression->level)))
    return unwritten(writer);
  // A compressor or a libarchive that does not know one of these options does as well without.
  archive_write_set_filter_option(compressor, NULL, "timestamp", NULL);
  unsigned count = (unsigned)max_u64(min_u64(threads, MOST_LANES), compression->least_threads);
  archive_write_set_filter_option(compressor, NULL, "threads",
                                  arena_format(writer->arena, "%u", count));
  archive_clear_error(compressor);
  struct archive_entry *entry = archive_entry_new();
  if (!entry)
    return fail(writer->error, "out of memory");
  archive_entry_set_filetype(entry, AE_IFREG);
  bool is_open = !archive_write_open(compressor, writer, NULL, store, NULL) &&
                 !archive_write_header(compressor, entry);
  archive_entry_free(entry);
  return is_open || unwritten(writer);
}

static bool put(struct writer *writer, struct bytes bytes) {
  sum_add(&writer->plain_sum, bytes);
  writer->payload->plain_size += bytes.size;
  // One call takes at most INT_MAX bytes.
  for (size_t done = 0; done < bytes.size;) {
    la_ssize_t size = archive_write_data(writer->compressor, bytes.data + done, bytes.size - done);
    if (size <= 0)
      return unwritten(writer);
    done += (size_t)size;
  }
  return true;
}

static bool put_padding(struct writer *writer) {
  static const uint8_t zeros[CPIO_ALIGNMENT];
  return put(writer, (struct bytes){zeros, -writer->payload->plain_size % CPIO_ALIGNMENT});
}

static bool put_fields(struct writer *writer, const char *magic, const uint32_t *fields,
                       size_t count) {
  bool sound = put_padding(writer) && put(writer, text_bytes(magic));
  for (size_t i = 0; sound && i < count; i++) {
    char digits[2 * sizeof *fields + 1];
    snprintf(digits, sizeof digits, "%08x", fields[i]);
    sound = put(writer, text_bytes(digits));
  }
  return sound;
}

static bool put_named(struct writer *writer, uint32_t *fields, const char *name) {
  fields[CPIO_NAME_SIZE] = (uint32_t)strlen(name) + 1;
  return put_fields(writer, CPIO_MAGIC, fields, CPIO_FIELD_COUNT) &&
         put(writer, (struct bytes){(const uint8_t *)name, fields[CPIO_NAME_SIZE]}) &&
         put_padding(writer);
}

// `names` are the new rows of the file and its hard links.
static bool put_header(struct writer *writer, uint64_t row, const address_vector *names,
                       uint64_t size) {
  const struct rpm_file *file = &writer->files->items[row];
  if (writer->is_stripped)
    return put_fields(writer, STRIPPED_CPIO_MAGIC, &(uint32_t){(uint32_t)row}, 1) &&
           put_padding(writer);
  rpmfiles table = writer->original->table;
  dev_t special = rpmfilesFRdev(table, (int)file->origin);
  uint32_t fields[CPIO_FIELD_COUNT] = {[CPIO_INODE] = (uint32_t)names->items[0] + 1,
                                       [CPIO_MODE] = file->mode,
                                       [CPIO_LINK_COUNT] = (uint32_t)names->count,
                                       [CPIO_TIME] = rpmfilesFMtime(table, (int)file->origin),
                                       [CPIO_SIZE] = (uint32_t)size,
                                       [CPIO_SPECIAL_MAJOR] = major(special),
                                       [CPIO_SPECIAL_MINOR] = minor(special)};
  return put_named(writer, fields, arena_format(writer->arena, "./%s", file->path));
}

// Folders, symbolic links and devices, which the header describes in full.
static bool put_others_before(struct writer *writer, uint64_t end) {
  for (; writer->next_row < end; writer->next_row++) {
    uint64_t row = writer->next_row;
    const struct rpm_file *file = &writer->files->items[row];
    struct bytes content = text_bytes(S_ISLNK(file->mode) ? file->target : "");
    if (!S_ISREG(file->mode) && !file->is_ghost &&
        !(put_header(writer, row, &(address_vector){&row, 1, 0}, content.size) &&
          put(writer, content)))
      return false;
  }
  return true;
}

static bool put_original(struct writer *writer) {
  uint8_t room[PACKAGE_BLOCK_SIZE];
  for (struct bytes bytes; rpm_read(writer->original, room, sizeof room, &bytes, writer->error);)
    if (!bytes.size || !put(writer, bytes))
      return !bytes.size;
  return false;
}

static bool put_replacement(struct writer *writer, const struct rpm_file *file) {
  struct mapped_file mapped;
  if (!file_map(file->replacement, &mapped, writer->error))
    return false;
  bool sound = put(writer, mapped.bytes);
  file_unmap(&mapped);
  return sound;
}

// The bytes go with the last of its names.
static bool put_regular_file(struct writer *writer, uint32_t origin) {
  address_vector names = files_hard_links(writer->original->table, origin, writer->arena);
  vector_each (row, &names)
    *row = writer->new_rows[*row];
  vector_sort(&names);
  uint64_t last = *vector_last(&names);
  const struct rpm_file *file = &writer->files->items[last];
  bool sound = put_others_before(writer, last);
  vector_each (row, &names)
    sound = sound && put_header(writer, *row, &names, *row == last ? file->size : 0);
  return sound && (file->replacement ? put_replacement(writer, file) : put_original(writer));
}

static bool put_archive(struct writer *writer) {
  const struct rpm_file *file = NULL;
  do {
    if (!rpm_next(writer->original, &file, writer->error) ||
        (file && !put_regular_file(writer, file->origin)))
      return false;
  } while (file);
  uint32_t trailer[CPIO_FIELD_COUNT] = {[CPIO_LINK_COUNT] = 1};
  return put_others_before(writer, writer->files->count) &&
         put_named(writer, trailer, CPIO_TRAILER) &&
         (!archive_write_close(writer->compressor) || unwritten(writer));
}

bool payload_write(struct payload *payload, const rpm_file_vector *files,
                   struct rpm_reader *original, unsigned threads, struct error *error) {
  struct arena *arena = &original->arena;
  struct writer writer = {.payload = payload,
                          .files = files,
                          .original = original,
                          .arena = arena,
                          .new_rows = arena_new_array(arena, uint64_t, original->files.count),
                          .is_stripped = headerIsEntry(original->header, RPMTAG_LONGFILESIZES),
                          .compressor = archive_write_new(),
                          .sum = sum_begin(SUM_SHA256),
                          .plain_sum = sum_begin(SUM_SHA256),
                          .error = error};
  for (size_t row = 0; row < files->count; row++)
    writer.new_rows[files->items[row].origin] = row;
  bool sound = writer.compressor ? begin_compression(&writer, threads) && put_archive(&writer)
                                 : fail(error, "out of memory");
  archive_write_free(writer.compressor);
  payload->digest = sum_end_hex(&writer.sum, arena);
  payload->plain_digest = sum_end_hex(&writer.plain_sum, arena);
  return sound;
}
