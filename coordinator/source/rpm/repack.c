#include "coordinator/source/rpm/rpm.h"

#include <stdio.h>

#include "common/base/file.h"
#include "common/base/texts.h"
#include "coordinator/source/rpm/build_ids.h"
#include "coordinator/source/rpm/release.h"
#include "coordinator/source/rpm/seal.h"
#include "coordinator/source/rpm/sum.h"

struct repacker {
  const struct rebuilding *rebuilding;
  struct rpm_reader reader;
  struct arena *arena;
  rpm_file_vector files; // The new list, sorted by path, as rpm expects.
  uint64_t installed_size;
  Header header;
  Header signature;
  struct payload payload;
  struct error *error;
};

static bool replace_name(struct repacker *repacker, const char *path, const struct rpm_file *new) {
  struct rpm_file *file = vector_find_text(&repacker->files, path);
  if (!file || !S_ISREG(file->mode))
    return fail(repacker->error, DAMAGED "it has no single regular file %s", path);
  if (new->size >= UINT32_MAX && !headerIsEntry(repacker->header, RPMTAG_LONGFILESIZES))
    return fail(repacker->error, "%s has grown to 4 GiB, which this package cannot hold", path);
  file->replacement = new->replacement;
  file->size = new->size;
  file->digest = new->digest;
  return true;
}

static bool replace_image(struct repacker *repacker, const struct packed_image *image) {
  struct mapped_file mapped;
  if (!file_map(image->replacement, &mapped, repacker->error))
    return false;
  const struct rpm_file new = {
      .replacement = image->replacement,
      .size = mapped.bytes.size,
      .digest = sum_hex(repacker->reader.algorithm, mapped.bytes, repacker->arena)};
  file_unmap(&mapped);
  repacker->installed_size += new.size - min_u64(image->size, repacker->installed_size);
  bool sound = replace_name(repacker, image->path, &new);
  vector_each (name, &image->hard_links)
    sound = sound && replace_name(repacker, *name, &new);
  return sound;
}

static bool list_files(struct repacker *repacker) {
  const struct package_contents *contents = repacker->rebuilding->contents;
  const struct rpm_reader *reader = &repacker->reader;
  repacker->installed_size = max_u64(headerGetNumber(reader->header, RPMTAG_SIZE),
                                     headerGetNumber(reader->header, RPMTAG_LONGSIZE));
  vector_append(repacker->arena, &repacker->files, reader->files.items, reader->files.count);
  vector_sort_by_text(&repacker->files);
  vector_each (image, &contents->images)
    if (image->replacement && !replace_image(repacker, image))
      return false;
  build_ids_move_files(&repacker->files, contents, repacker->arena);
  return true;
}

static void describe_files(struct repacker *repacker) {
  const struct rpm_reader *reader = &repacker->reader;
  files_write(&repacker->files, reader->header, repacker->header, repacker->arena);
  files_write_signatures(&repacker->files, reader->signature, repacker->signature, repacker->arena);
  build_ids_update_header(repacker->header, repacker->rebuilding->contents, repacker->arena);
  tag_set_size(repacker->header, RPMTAG_SIZE, RPMTAG_LONGSIZE, repacker->installed_size);
  if (reader->compression->level)
    tag_set_text(repacker->header, RPMTAG_PAYLOADFLAGS, reader->compression->level);
  seal_payload(repacker->header, &repacker->payload);
}

// Only file(1) reads the name in it.
static void put_lead(struct repacker *repacker, struct buffer *front) {
  buffer_append(front, repacker->reader.lead, LEAD_SIZE);
  char *name = memset(front->data + LEAD_NAME, 0, LEAD_NAME_SIZE);
  snprintf(name, LEAD_NAME_SIZE, "%s-%s", headerGetString(repacker->header, RPMTAG_NAME),
           release_full_version(repacker->header, repacker->arena));
}

static bool write_parts(struct repacker *repacker) {
  const struct payload *payload = &repacker->payload;
  struct bytes header = header_bytes(repacker->header, RPMTAG_HEADERIMMUTABLE, repacker->arena);
  if (!seal_package(repacker->signature, header, payload, repacker->arena, repacker->error))
    return false;
  struct bytes signature =
      header_bytes(repacker->signature, RPMTAG_HEADERSIGNATURES, repacker->arena);
  if (!header.size || !signature.size)
    return fail(repacker->error, "librpm cannot write its header");
  struct buffer front = {.arena = repacker->arena};
  put_lead(repacker, &front);
  buffer_append(&front, signature.data, signature.size);
  buffer_align(&front, HEADER_ALIGNMENT);
  buffer_append(&front, header.data, header.size);
  int output = repacker->rebuilding->output;
  return file_write_at(output, 0, buffer_bytes(&front), repacker->error) &&
         copy_between_files(payload->descriptor, 0, payload->size, output, front.size,
                            repacker->error);
}

// The header starts as a copy, so that all that bfarm does not know of stays. The signature header
// starts empty, since no signature would hold.
static bool write_package(struct repacker *repacker) {
  const struct rebuilding *rebuilding = repacker->rebuilding;
  struct rpm_reader *reader = &repacker->reader;
  repacker->header = headerCopy(reader->header);
  repacker->signature = headerNew();
  if (!release_raise(reader->header, repacker->header, rebuilding->version_suffix, repacker->arena,
                     repacker->error) ||
      (any_needs_relr(rebuilding->contents) &&
       !release_require_relr(reader->header, repacker->header, repacker->arena, repacker->error)) ||
      !list_files(repacker) ||
      !payload_write(&repacker->payload, &repacker->files, reader, rebuilding->threads,
                     repacker->error))
    return false;
  describe_files(repacker);
  return write_parts(repacker);
}

bool rpm_rebuild(const struct rebuilding *rebuilding, struct error *error) {
  if (rebuilding->contents->declined)
    return fail(error, "%s", rebuilding->contents->declined);
  struct repacker repacker = {
      .rebuilding = rebuilding, .payload.descriptor = rebuilding->scratch, .error = error};
  repacker.arena = &repacker.reader.arena;
  bool written = rpm_open(&repacker.reader, rebuilding->package, error) &&
                 rpm_open_payload(&repacker.reader, error) && write_package(&repacker);
  headerFree(repacker.header);
  headerFree(repacker.signature);
  rpm_close(&repacker.reader);
  return written;
}
