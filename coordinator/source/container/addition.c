#include "coordinator/source/container/addition.h"

#include <errno.h>

#include "common/base/file.h"
#include "coordinator/files/path.h"
#include "coordinator/source/container/changes.h"

struct layer_writer {
  struct archive *tar;
  struct archive *compressor; // Or NULL.
  struct archive_entry *entry;
  struct hasher plain;
  struct hasher stored;
  struct spool *spool;
  struct error trouble; // Below the tar archive.
  struct error *error;
};

bool spool_append(struct spool *spool, struct bytes bytes, struct error *error) {
  spool->size += bytes.size;
  return file_write_at(spool->descriptor, spool->size - bytes.size, bytes, error);
}

bool cannot_write(struct archive *archive, struct error *error) {
  errno = archive_errno(archive);
  return errno > 0 ? fail_errno(error, "cannot write the image")
                   : fail(error, "cannot write the image: %s", tar_trouble(archive));
}

// An older libarchive lacks the option, and writes its own notation for attributes as well.
bool begin_pax(struct archive *tar) {
  if (archive_write_set_format_pax(tar) || archive_write_set_bytes_in_last_block(tar, 1))
    return false;
  archive_write_set_format_option(tar, "pax", "xattrheader", "SCHILY");
  return true;
}

static bool unwritten(struct layer_writer *writer, struct archive *archive) {
  if (!*writer->trouble.text)
    return cannot_write(archive, writer->error);
  *writer->error = writer->trouble;
  return false;
}

static la_ssize_t write_stored(struct archive *archive, void *context, const void *data,
                               size_t size) {
  (void)archive;
  struct layer_writer *writer = context;
  if (writer->compressor)
    hasher_add(&writer->stored, (struct bytes){data, size});
  return spool_append(writer->spool, (struct bytes){data, size}, &writer->trouble)
             ? (la_ssize_t)size
             : ARCHIVE_FATAL;
}

static la_ssize_t write_plain(struct archive *archive, void *context, const void *data,
                              size_t size) {
  struct layer_writer *writer = context;
  hasher_add(&writer->plain, (struct bytes){data, size});
  return writer->compressor ? archive_write_data(writer->compressor, data, size)
                            : write_stored(archive, writer, data, size);
}

static bool open_compressor(struct layer_writer *writer, int filter) {
  struct archive *raw = writer->compressor = archive_write_new();
  if (!raw)
    return fail(writer->error, "out of memory");
  archive_entry_set_filetype(writer->entry, AE_IFREG);
  return !(archive_write_set_format_raw(raw) ||
           archive_write_add_filter(raw, filter) < ARCHIVE_WARN ||
           (filter == ARCHIVE_FILTER_GZIP &&
            archive_write_set_filter_option(raw, "gzip", "timestamp", NULL)) ||
           archive_write_set_bytes_in_last_block(raw, 1) ||
           archive_write_open(raw, writer, NULL, write_stored, NULL) ||
           archive_write_header(raw, writer->entry)) ||
         unwritten(writer, raw);
}

static bool open_writer(struct layer_writer *writer, int filter) {
  hasher_start(&writer->plain, USUAL_ALGORITHM);
  hasher_start(&writer->stored, USUAL_ALGORITHM);
  if (!writer->tar || !writer->entry)
    return fail(writer->error, "out of memory");
  return (filter == ARCHIVE_FILTER_NONE || open_compressor(writer, filter)) &&
         ((begin_pax(writer->tar) &&
           !archive_write_open(writer->tar, writer, NULL, write_plain, NULL)) ||
          unwritten(writer, writer->tar));
}

// libarchive warns of any name beyond ASCII, and then writes its bytes as they are.
static bool put_entry(struct layer_writer *writer, const struct file_header *header,
                      const char *same_as, struct bytes content) {
  fill_entry(header, writer->entry);
  archive_entry_set_size(writer->entry, (la_int64_t)content.size);
  if (same_as)
    archive_entry_copy_hardlink(writer->entry, same_as);
  if (archive_write_header(writer->tar, writer->entry) < ARCHIVE_WARN)
    return unwritten(writer, writer->tar);
  for (size_t done = 0; done < content.size;) {
    la_ssize_t size = archive_write_data(writer->tar, content.data + done, content.size - done);
    if (size <= 0)
      return unwritten(writer, writer->tar);
    done += (size_t)size;
  }
  return true;
}

static bool put_image(struct layer_writer *writer, const struct packed_image *image,
                      const char *folder, const struct kept_headers *kept) {
  const char *path = path_inside(image->path, folder);
  const struct file_header *header = vector_find_text(&kept->headers, path);
  struct mapped_file file;
  if (!header)
    return fail(writer->error, "the attributes of %s are unknown", path);
  if (!file_map(image->replacement, &file, writer->error))
    return false;
  bool written = put_entry(writer, header, NULL, file.bytes);
  file_unmap(&file);
  struct file_header link = *header;
  vector_each (name, &image->hard_links) {
    link.path = path_inside(*name, folder);
    written = written && put_entry(writer, &link, path, (struct bytes){0});
  }
  return written;
}

static bool is_replaced(const struct packed_image *image, const struct packed_system *system) {
  return image->replacement && path_inside(image->path, system->folder);
}

bool has_replacements(const struct package_contents *contents, const struct packed_system *system) {
  vector_each (image, &contents->images)
    if (is_replaced(image, system))
      return true;
  return false;
}

// An overlay shows a folder as its top layer has it, so those on the way are repeated as they were.
static bool put_files(struct layer_writer *writer, const struct package_contents *contents,
                      const struct packed_system *system, struct arena *arena) {
  struct kept_headers kept;
  text_vector paths = {0};
  if (!record_unpack(&kept_headers_type, system->notes, arena, &kept, writer->error))
    return false;
  vector_each (image, &contents->images)
    if (is_replaced(image, system))
      add_ways_to(image, system->folder, arena, &paths);
  texts_sort(&paths);
  vector_each (header, &kept.headers)
    if (S_ISDIR(header->mode) && texts_contain(&paths, header->path) &&
        !put_entry(writer, header, NULL, (struct bytes){0}))
      return false;
  vector_each (image, &contents->images)
    if (is_replaced(image, system) && !put_image(writer, image, system->folder, &kept))
      return false;
  return true;
}

static bool finish(struct layer_writer *writer, struct archive *archive) {
  return !archive || !archive_write_close(archive) || unwritten(writer, archive);
}

bool write_layer(const struct package_contents *contents, const struct packed_system *system,
                 struct spool *spool, struct arena *arena, struct new_layer *layer,
                 struct error *error) {
  struct layer_writer writer = {
      .tar = archive_write_new(), .entry = archive_entry_new(), .spool = spool, .error = error};
  layer->offset = spool->size;
  bool written = open_writer(&writer, layer->filter) &&
                 put_files(&writer, contents, system, arena) && finish(&writer, writer.tar) &&
                 finish(&writer, writer.compressor) &&
                 (!*writer.trouble.text || unwritten(&writer, writer.tar));
  archive_write_free(writer.tar);
  archive_write_free(writer.compressor);
  archive_entry_free(writer.entry);
  layer->size = spool->size - layer->offset;
  layer->diff_id = hasher_finish(&writer.plain, arena);
  layer->digest =
      layer->filter == ARCHIVE_FILTER_NONE ? layer->diff_id : hasher_finish(&writer.stored, arena);
  return written;
}
