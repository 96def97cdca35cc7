#include "coordinator/store/ownership/receipt.h"

#include <errno.h>

#include "common/base/clock.h"
#include "common/model/address_map.h"
#include "common/wire/record.h"
#include "coordinator/files/path.h"

enum {
  FIRST_VERSION = 1,
};

RECORD_TYPE(written_file, UNSIGNED_FIELD(written_file, is_debug), TEXT_FIELD(written_file, path),
            UNSIGNED_FIELD(written_file, size), UNSIGNED_FIELD(written_file, modified),
            PLAIN_FIELD(written_file, digest), TEXT_FIELD(written_file, target));
RECORD_TYPE(file_version, UNSIGNED_FIELD(file_version, size),
            UNSIGNED_FIELD(file_version, modified), UNSIGNED_FIELD(file_version, changed),
            UNSIGNED_FIELD(file_version, mode), UNSIGNED_FIELD(file_version, user),
            UNSIGNED_FIELD(file_version, group), PLAIN_FIELD(file_version, digest),
            PLAIN_FIELD(file_version, attributes));
RECORD_TYPE(receipt, UNSIGNED_FIELD(receipt, version), TEXT_FIELD(receipt, source),
            RECORDS_FIELD(receipt, files, written_file_type),
            RECORD_FIELD(receipt, input, file_version_type), PLAIN_FIELD(receipt, content));

// Version 1 has only the leading fields of each.
static const struct record_type first_file_type = {"written_file", sizeof(struct written_file),
                                                   written_file_fields, 4};
static const struct field first_fields[] = {UNSIGNED_FIELD(receipt, version),
                                            TEXT_FIELD(receipt, source),
                                            RECORDS_FIELD(receipt, files, first_file_type)};
static const struct record_type first_type = {"receipt", sizeof(struct receipt), first_fields,
                                              COUNT_OF(first_fields)};

struct bytes receipt_pack(const struct receipt *receipt, struct arena *arena) {
  struct buffer packed = {.arena = arena};
  record_pack(&receipt_type, receipt, &packed);
  return buffer_bytes(&packed);
}

// The input's times are left out, or linking the inputs elsewhere would renew every receipt.
const char *receipt_name(const struct receipt *receipt, struct arena *arena) {
  struct receipt timeless = *receipt;
  timeless.input.modified = timeless.input.changed = 0;
  return digest_name(arena, digest_of(receipt_pack(&timeless, arena)));
}

static bool stays_inside(const char *path) {
  return path && *path != '/' && !strstr(path, "/../") && strncmp(path, "../", strlen("../")) != 0;
}

static bool unpack_first_version(struct bytes packed, struct arena *arena,
                                 struct receipt *receipt) {
  struct error ignored;
  if (!record_unpack(&first_type, packed, arena, receipt, &ignored))
    return false;
  vector_each (file, &receipt->files) {
    file->is_vague = !file->size;
    if (file->is_vague) {
      file->size = receipt->files.items[0].size;
      file->modified = receipt->files.items[0].modified;
    }
  }
  return receipt->version == FIRST_VERSION;
}

bool receipt_unpack(struct bytes packed, struct arena *arena, struct receipt *receipt) {
  struct error ignored;
  if (record_unpack(&receipt_type, packed, arena, receipt, &ignored)
          ? receipt->version != RECEIPT_VERSION
          : !unpack_first_version(packed, arena, receipt))
    return false;
  vector_each (file, &receipt->files)
    if (!stays_inside(file->path))
      return false;
  return receipt->source && receipt->files.count;
}

static bool is_known(struct digest digest) {
  return digest.low || digest.high;
}

static bool leads_to_listed_name(const struct receipt *receipt, const char *target) {
  vector_each (file, &receipt->files)
    if (!strcmp(path_name(file->path), path_name(target)))
      return true;
  return false;
}

// tar keeps only whole seconds.
static bool has_time(const struct stat *status, uint64_t time) {
  return modification_time(status) == (status->st_mtim.tv_nsec ? time : time - time % NANOSECONDS);
}

bool receipt_vouches(const struct receipt *receipt, const struct written_file *file,
                     const struct sighting *seen) {
  if (seen->kind == SEEN_LINK)
    return file->target ? !strcmp(file->target, seen->target)
                        : file->is_vague && leads_to_listed_name(receipt, seen->target);
  if (seen->kind != SEEN_FILE || file->target || file->size != (uint64_t)seen->status.st_size)
    return false;
  if (is_known(file->digest) && is_known(seen->digest))
    return digest_equal(file->digest, seen->digest);
  return !file->size ||
         (receipt->version == FIRST_VERSION ? has_time(&seen->status, file->modified)
                                            : file->modified == modification_time(&seen->status));
}

// Version 1 says nothing of the input, but an output names its original.
static bool original_of(const char *output, struct digest *digest) {
  struct image image;
  struct error ignored;
  if (!image_open(output, &image, &ignored))
    return false;
  const struct section *section = image_section_named(&image, ADDRESS_MAP_SECTION);
  struct address_map map = {0};
  bool found = section && address_map_parse_header(section->bytes, &map, &ignored);
  *digest = map.original_digest;
  image_close(&image);
  return found;
}

static enum file_state compare_first_version(const struct receipt *receipt, const char *path,
                                             const struct stat *status, const char *first) {
  struct digest original;
  bool is_older = change_time(status) <= receipt->files.items[0].modified;
  enum file_state by_time = is_older ? FILE_SAME : FILE_CHANGED;
  return original_of(first, &original) ? file_compare_content(path, original, by_time) : by_time;
}

enum file_state receipt_input_state(const struct receipt *receipt, const char *root,
                                    const char *name, const char *first) {
  struct arena arena = {0};
  const char *path = path_join(&arena, root, name);
  struct resolution found;
  enum file_state state = FILE_CHANGED;
  if (!path_resolve(&arena, root, name, &found))
    state = is_mishap(errno) || errno == EACCES ? FILE_HIDDEN : FILE_CHANGED;
  else if (S_ISREG(found.status.st_mode) && !strcmp(found.path, name))
    state = receipt->version == FIRST_VERSION
                ? compare_first_version(receipt, path, &found.status, first)
                : file_compare(&receipt->input, path, &found.status);
  arena_release(&arena);
  return state;
}
