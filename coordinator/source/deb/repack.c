#include "coordinator/source/deb/deb.h"

#include <fnmatch.h>
#include <md5.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/files/path.h"
#include "coordinator/source/deb/control.h"
#include "coordinator/source/deb/reader.h"

#define ID_FOLDER "usr/lib/debug/.build-id/"

enum {
  KILOBYTE = 1024,
  MEMBER_MODE = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH,
  FOLDER_MODE = MEMBER_MODE | S_IXUSR | S_IXGRP | S_IXOTH,
};

struct repacker {
  struct deb_reader reader;
  struct arena arena;
  const struct rebuilding *rebuilding;
  size_t next_image; // The first that the data archive has yet to reach.
  checksum_vector checksums;
  text_vector id_folders; // Those under .build-id that the data archive has so far.
  int64_t added_kilobytes;
  struct archive *outer;
  struct archive *tar;
  int scratch; // A member's size goes before it, so each is written here first.
  struct error *error;
};

static bool unwritten(struct repacker *repacker, struct archive *archive) {
  char room[128];
  const char *cause = archive_errno(archive) > 0
                          ? strerror_r(archive_errno(archive), room, sizeof room)
                          : archive_error_string(archive);
  return fail(repacker->error, "cannot write the package: %s", cause ? cause : "unknown error");
}

static bool put_header(struct repacker *repacker, struct archive *archive,
                       struct archive_entry *entry) {
  return !archive_write_header(archive, entry) || unwritten(repacker, archive);
}

static bool put_bytes(struct repacker *repacker, struct archive *archive, struct bytes bytes) {
  // One call takes at most INT_MAX bytes.
  for (size_t done = 0; done < bytes.size;) {
    la_ssize_t size = archive_write_data(archive, bytes.data + done, bytes.size - done);
    if (size <= 0)
      return unwritten(repacker, archive);
    done += (size_t)size;
  }
  return true;
}

static bool put_entry(struct repacker *repacker, struct archive *archive,
                      struct archive_entry *entry, struct bytes content) {
  archive_entry_set_size(entry, (la_int64_t)content.size);
  return put_header(repacker, archive, entry) && put_bytes(repacker, archive, content);
}

static bool copy_entry(struct repacker *repacker, struct archive_entry *entry) {
  uint8_t room[PACKAGE_BLOCK_SIZE];
  struct bytes bytes;
  bool sound = put_header(repacker, repacker->tar, entry);
  do
    sound = sound && deb_read(&repacker->reader, room, sizeof room, &bytes, repacker->error) &&
            put_bytes(repacker, repacker->tar, bytes);
  while (sound && bytes.size);
  return sound;
}

static bool convert_control(struct repacker *repacker, struct archive_entry *entry) {
  bool is_control = deb_is_named(entry, "control");
  const char *text = NULL;
  if (!is_control && !deb_is_named(entry, "md5sums"))
    return copy_entry(repacker, entry);
  if (!deb_read_text(&repacker->reader, &repacker->arena, &text, repacker->error))
    return false;
  if (is_control && !control_check(text, &repacker->arena, repacker->error))
    return fail_within(repacker->error, DAMAGED "control");
  if (is_control && any_needs_relr(repacker->rebuilding->contents))
    text = control_require_relr(text, &repacker->arena);
  if (is_control)
    text = control_rewrite(control_follow(text, repacker->rebuilding, &repacker->arena),
                           repacker->rebuilding->version_suffix, repacker->added_kilobytes,
                           &repacker->arena);
  else
    text = md5sums_rewrite(text, &repacker->checksums, &repacker->arena);
  return put_entry(repacker, repacker->tar, entry, text_bytes(text));
}

static const struct packed_image *image_at(struct repacker *repacker, struct archive_entry *entry) {
  if (repacker->next_image == repacker->rebuilding->contents->images.count)
    return NULL;
  const struct packed_image *image =
      &repacker->rebuilding->contents->images.items[repacker->next_image];
  struct arena scratch = {0};
  const char *path = packed_path(&scratch, archive_entry_pathname(entry));
  bool reached = path && !strcmp(path, image->path);
  arena_release(&scratch);
  repacker->next_image += reached;
  return reached ? image : NULL;
}

// NULL unless the file is named after a build-id that changes.
static const char *new_path_of(const struct packed_image *image, struct arena *arena) {
  if (!image->new_build_id || strlen(image->new_build_id) != strlen(image->build_id))
    return NULL;
  const char *old =
      arena_format(arena, ID_FOLDER "%.2s/%s.debug", image->build_id, image->build_id + 2);
  return strcmp(image->path, old) ? NULL
                                  : arena_format(arena, ID_FOLDER "%.2s/%s.debug",
                                                 image->new_build_id, image->new_build_id + 2);
}

// There are at most 256 of them.
static bool is_new_id_folder(struct repacker *repacker, const char *path) {
  if (texts_contain(&repacker->id_folders, path))
    return false;
  vector_push(&repacker->arena, &repacker->id_folders, path);
  texts_sort(&repacker->id_folders);
  return true;
}

static bool repeats_id_folder(struct repacker *repacker, struct archive_entry *entry) {
  const char *path = archive_entry_filetype(entry) == AE_IFDIR
                         ? packed_path(&repacker->arena, archive_entry_pathname(entry))
                         : NULL;
  return path && !fnmatch(ID_FOLDER "[0-9a-f][0-9a-f]", path, 0) &&
         !is_new_id_folder(repacker, path);
}

// dpkg makes no folder that the archive has not listed before.
static bool move_entry(struct repacker *repacker, struct archive_entry *entry, const char *path) {
  const char *folder = path_folder(&repacker->arena, path);
  archive_entry_set_pathname(entry, arena_format(&repacker->arena, "./%s", path));
  if (!is_new_id_folder(repacker, folder))
    return true;
  struct archive_entry *parent = archive_entry_clone(entry);
  if (!parent)
    return fail(repacker->error, "out of memory");
  archive_entry_set_pathname(parent, arena_format(&repacker->arena, "./%s/", folder));
  archive_entry_set_mode(parent, AE_IFDIR | FOLDER_MODE);
  bool written = put_entry(repacker, repacker->tar, parent, (struct bytes){0});
  archive_entry_free(parent);
  return written;
}

static bool convert_data(struct repacker *repacker, struct archive_entry *entry) {
  const struct packed_image *image = image_at(repacker, entry);
  if (!image || !image->replacement)
    return repeats_id_folder(repacker, entry) || copy_entry(repacker, entry);
  const char *new_path = new_path_of(image, &repacker->arena);
  struct mapped_file file;
  if ((new_path && !move_entry(repacker, entry, new_path)) ||
      !file_map(image->replacement, &file, repacker->error))
    return false;
  bool written = put_entry(repacker, repacker->tar, entry, file.bytes);
  file_unmap(&file);
  return written;
}

// With the compression that the original had, which its installers are known to read.
static bool begin_tar(struct repacker *repacker) {
  struct archive *tar = repacker->tar;
  int filter = repacker->reader.filter;
  // xz's default level takes three times as long.
  if (archive_write_set_format_gnutar(tar) ||
      archive_write_add_filter(tar, filter) < ARCHIVE_WARN ||
      (filter == ARCHIVE_FILTER_GZIP &&
       archive_write_set_filter_option(tar, "gzip", "timestamp", NULL)) ||
      (filter == ARCHIVE_FILTER_XZ &&
       archive_write_set_filter_option(tar, "xz", "compression-level", "3")))
    return unwritten(repacker, tar);
  // One thread would write another form than any greater number. An old libarchive has only that.
  unsigned threads = repacker->rebuilding->threads;
  if (filter == ARCHIVE_FILTER_XZ || filter == ARCHIVE_FILTER_ZSTD)
    archive_write_set_filter_option(
        tar, NULL, "threads", arena_format(&repacker->arena, "%u", threads < 2 ? 2 : threads));
  if (ftruncate(repacker->scratch, 0) || lseek(repacker->scratch, 0, SEEK_SET))
    return fail_errno(repacker->error, "cannot write the package");
  return !archive_write_open_fd(tar, repacker->scratch) || unwritten(repacker, tar);
}

static bool put_member(struct repacker *repacker) {
  struct archive_entry *member = repacker->reader.header;
  off_t end = lseek(repacker->scratch, 0, SEEK_END);
  if (end < 0)
    return fail_errno(repacker->error, "cannot read back the package");
  archive_entry_set_size(member, end);
  // Plain ar records a mode without a type.
  archive_entry_set_filetype(member, AE_IFREG);
  bool sound = put_header(repacker, repacker->outer, member);
  uint8_t room[PACKAGE_BLOCK_SIZE];
  for (off_t offset = 0; sound && offset < end;) {
    ssize_t size = pread(repacker->scratch, room, sizeof room, offset);
    sound = size > 0 ? put_bytes(repacker, repacker->outer, (struct bytes){room, (size_t)size})
                     : fail_errno(repacker->error, "cannot read back the package");
    offset += size;
  }
  return sound;
}

static bool convert_tar(struct repacker *repacker,
                        bool (*convert)(struct repacker *, struct archive_entry *)) {
  repacker->tar = archive_write_new();
  if (!repacker->tar)
    return fail(repacker->error, "out of memory");
  struct archive_entry *entry = NULL;
  bool sound = begin_tar(repacker);
  do
    sound = sound && deb_next(&repacker->reader, &entry, repacker->error) &&
            (!entry || convert(repacker, entry));
  while (sound && entry);
  sound = sound && (!archive_write_close(repacker->tar) || unwritten(repacker, repacker->tar));
  archive_write_free(repacker->tar);
  return sound && put_member(repacker);
}

static bool put_format_version(struct repacker *repacker) {
  struct archive_entry *entry = archive_entry_clone(repacker->reader.header);
  if (!entry)
    return fail(repacker->error, "out of memory");
  archive_entry_set_pathname(entry, "debian-binary");
  archive_entry_set_mode(entry, AE_IFREG | MEMBER_MODE);
  bool written = put_entry(repacker, repacker->outer, entry, text_bytes("2.0\n"));
  archive_entry_free(entry);
  return written;
}

static int64_t kilobytes_of(uint64_t size) {
  return (int64_t)((size + KILOBYTE - 1) / KILOBYTE);
}

static bool measure_replacement(struct repacker *repacker, const struct packed_image *image) {
  struct mapped_file file;
  if (!file_map(image->replacement, &file, repacker->error))
    return false;
  char *md5 = arena_array(&repacker->arena, MD5_DIGEST_STRING_LENGTH, 1);
  MD5Data(file.bytes.data, file.bytes.size, md5);
  repacker->added_kilobytes += kilobytes_of(file.bytes.size) - kilobytes_of(image->size);
  file_unmap(&file);
  vector_push(&repacker->arena, &repacker->checksums,
              (struct checksum){image->path, md5, new_path_of(image, &repacker->arena)});
  vector_each (name, &image->hard_links)
    vector_push(&repacker->arena, &repacker->checksums, (struct checksum){*name, .md5 = md5});
  return true;
}

// Other members are optional, and mostly signatures, which would no longer hold.
static bool write_package(struct repacker *repacker, int output) {
  struct deb_reader *reader = &repacker->reader;
  vector_each (image, &repacker->rebuilding->contents->images)
    if (image->replacement && !measure_replacement(repacker, image))
      return false;
  if (!repacker->outer)
    return fail(repacker->error, "out of memory");
  if (archive_write_set_format_ar_bsd(repacker->outer) ||
      archive_write_open_fd(repacker->outer, output))
    return unwritten(repacker, repacker->outer);
  return deb_open_tar(reader, DEB_CONTROL, repacker->error) && put_format_version(repacker) &&
         convert_tar(repacker, convert_control) &&
         deb_open_tar(reader, DEB_DATA, repacker->error) && convert_tar(repacker, convert_data) &&
         (!archive_write_close(repacker->outer) || unwritten(repacker, repacker->outer));
}

bool deb_rebuild(const struct rebuilding *rebuilding, struct error *error) {
  struct repacker repacker = {.rebuilding = rebuilding,
                              .outer = archive_write_new(),
                              .scratch = rebuilding->scratch,
                              .error = error};
  bool written = deb_open(&repacker.reader, rebuilding->package, error) &&
                 write_package(&repacker, rebuilding->output);
  archive_write_free(repacker.outer);
  deb_close(&repacker.reader);
  arena_release(&repacker.arena);
  return written;
}
