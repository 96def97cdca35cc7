#include "coordinator/source/container/bundle.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/files/path.h"
#include "coordinator/source/container/hasher.h"
#include "coordinator/source/package/extract.h"

enum {
  MOST_FILES = 100000,
  LONGEST_CHAIN = 8,
  LARGEST_DOCUMENT = 8 << 20,
  MOST_DOCUMENT_BYTES = 32 << 20,
};

const char *tar_trouble(struct archive *archive) {
  const char *cause = archive_error_string(archive);
  return cause ? cause : "it ends early";
}

static struct table_key key_for(const char *name) {
  return table_key_of(text_bytes(name), 0);
}

struct bundled_file *bundle_add(struct bundle *bundle, struct bundled_file file) {
  struct bundled_file *kept = arena_copy(&bundle->arena, &file, sizeof file);
  vector_push(&bundle->arena, &bundle->files, kept);
  *table_put(&bundle->names, key_for(file.name)) = bundle->files.count;
  return kept;
}

// NULL if it leads out of the archive.
static const char *link_destination(const char *folder, const char *target, struct arena *arena) {
  text_vector steps = path_components(arena, path_join(arena, folder, target));
  text_vector kept = {0};
  vector_each (step, &steps) {
    if (strcmp(*step, "..") != 0)
      vector_push(arena, &kept, *step);
    else if (!kept.count--)
      return NULL;
  }
  return texts_join(arena, &kept, kept.count, "/");
}

static bool list_file(struct bundle *bundle, struct archive *tar, struct archive_entry *entry,
                      struct error *error) {
  struct arena *arena = &bundle->arena;
  const char *name = archive_entry_pathname(entry);
  const char *same_as = archive_entry_hardlink(entry);
  const char *target = same_as ? same_as : archive_entry_symlink(entry);
  if (!name || strlen(name) + (target ? strlen(target) : 0) >= PATH_MAX)
    return fail(error, DAMAGED_IMAGE "a file has no name, or too long a one");
  struct bundled_file file = {packed_path(arena, name),
                              .is_regular = !target && archive_entry_filetype(entry) == AE_IFREG,
                              .header_offset = (uint64_t)archive_read_header_position(tar),
                              .offset = (uint64_t)archive_filter_bytes(tar, 0),
                              .size = (uint64_t)archive_entry_size(entry)};
  if (file.name && target)
    file.link = link_destination(same_as ? "" : path_folder(arena, file.name), target, arena);
  if (!file.name || (target && !file.link))
    return fail(error, "its file %s leads outside the archive", name);
  // tar writes a file that is named twice as a link to itself.
  if (!same_as || strcmp(file.link, file.name) != 0)
    bundle_add(bundle, file);
  if (archive_entry_sparse_count(entry))
    return fail(error, "its file %s is stored as a sparse one, which bfarm does not read", name);
  return (bundle->files.count <= MOST_FILES ||
          fail(error, "it exceeds the limit of %d blobs and other files", MOST_FILES)) &&
         (add_saturating(file.offset, file.size) <= bundle->size ||
          fail(error, DAMAGED_IMAGE "it ends in the middle of %s", name));
}

static bool list_files(struct bundle *bundle, struct archive *tar, struct error *error) {
  int status = archive_read_support_format_tar(tar) ||
                       archive_read_open_fd(tar, bundle->descriptor, TAR_BLOCK_SIZE)
                   ? ARCHIVE_FATAL
                   : ARCHIVE_OK;
  for (struct archive_entry *entry = NULL; status == ARCHIVE_OK || status == ARCHIVE_WARN;) {
    if (entry && !list_file(bundle, tar, entry, error))
      return false;
    status = archive_read_next_header(tar, &entry);
  }
  return status == ARCHIVE_EOF || fail(error, DAMAGED_IMAGE "%s", tar_trouble(tar));
}

bool bundle_open(struct bundle *bundle, const char *path, struct error *error) {
  *bundle = (struct bundle){.descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  struct stat status;
  if (bundle->descriptor < 0 || fstat(bundle->descriptor, &status))
    return fail_errno(error, "cannot open");
  bundle->size = (uint64_t)status.st_size;
  bundle->documents = json_array();
  struct archive *tar = archive_read_new();
  bool listed = tar ? list_files(bundle, tar, error) : fail(error, "out of memory");
  archive_read_free(tar);
  return listed;
}

void bundle_close(struct bundle *bundle) {
  if (bundle->descriptor >= 0)
    close(bundle->descriptor);
  json_decref(bundle->documents);
  table_free(&bundle->names);
  arena_release(&bundle->arena);
}

struct bundled_file *bundle_find(struct bundle *bundle, const char *name) {
  for (unsigned links = 0; name && links <= LONGEST_CHAIN; links++) {
    uint64_t number = table_get(&bundle->names, key_for(name));
    struct bundled_file *file = number ? bundle->files.items[number - 1] : NULL;
    if (!file || file->is_regular)
      return file;
    name = file->link;
  }
  return NULL;
}

const char *blob_name(const char *digest, struct arena *arena) {
  return arena_format(arena, "blobs/%.*s/%s", (int)strcspn(digest, ":"), digest,
                      digest_hex(digest));
}

// Docker before version 25 calls a configuration "HEX.json", and crane calls it "sha256:HEX".
const char *digest_in_name(const char *name, struct arena *arena) {
  const char *blob = path_inside(name, "blobs");
  const char *suffix = strrchr(name, '.');
  const char *digest = name;
  if (blob)
    digest = arena_format(arena, "%s:%s", path_folder(arena, blob), path_name(blob));
  else if (suffix && !strcmp(suffix, ".json"))
    digest = arena_format(arena, USUAL_ALGORITHM "%.*s", (int)(suffix - name), name);
  return is_content_digest(digest) ? digest : NULL;
}

bool bundle_verify(struct bundle *bundle, struct bundled_file *file, struct error *error) {
  const char *promised = file->is_verified ? NULL : digest_in_name(file->name, &bundle->arena);
  if (!promised)
    return true;
  struct hasher hasher;
  uint8_t room[PACKAGE_BLOCK_SIZE];
  hasher_start(&hasher, promised);
  for (uint64_t done = 0; done < file->size; done += sizeof room) {
    size_t size = min_u64(file->size - done, sizeof room);
    if (!read_exactly(bundle->descriptor, file->offset + done, room, size, error))
      return false;
    hasher_add(&hasher, (struct bytes){room, size});
  }
  file->is_verified = !strcmp(hasher_finish(&hasher, &bundle->arena), promised);
  return file->is_verified || fail(error, DAMAGED_IMAGE "%s does not match its digest", file->name);
}

bool bundle_read(struct bundle *bundle, const struct bundled_file *file, struct bytes *content,
                 struct error *error) {
  if (file->size > LARGEST_DOCUMENT)
    return fail(error, "its %s exceeds the limit of %d MiB", file->name, LARGEST_DOCUMENT >> 20);
  bundle->document_bytes += file->size;
  if (bundle->document_bytes > MOST_DOCUMENT_BYTES)
    return fail(error, "its JSON files exceed the limit of %d MiB", MOST_DOCUMENT_BYTES >> 20);
  uint8_t *room = arena_array(&bundle->arena, file->size + 1, 1);
  *content = (struct bytes){room, file->size};
  return read_exactly(bundle->descriptor, file->offset, room, file->size, error);
}

json_t *bundle_keep(struct bundle *bundle, json_t *value) {
  return json_array_append_new(bundle->documents, value) ? NULL : value;
}

bool bundle_parse(struct bundle *bundle, struct bundled_file *file, struct error *error) {
  struct bytes text;
  json_error_t problem;
  if (file->document)
    return true;
  if (!bundle_read(bundle, file, &text, error) || !bundle_verify(bundle, file, error))
    return false;
  file->document =
      bundle_keep(bundle, json_loadb((const char *)text.data, text.size, JSON_ALLOW_NUL, &problem));
  return file->document ||
         fail(error, DAMAGED_IMAGE "%s is not JSON: %s", file->name, problem.text);
}
