#include "coordinator/source/package/extract.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/table.h"
#include "common/elf/image.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/source/package/jdk_sums.h"

#define MOST_UNPACKED_GIBIBYTES 32
#define MOST_ENTRIES 4000000

// One entry of the archive, on its way into the tree.
struct entry {
  struct extraction *extraction;
  const struct packed_file *file;
  const char *path;
  const char *place; // Absolute.
  struct arena scratch;
  struct error *error;
};

const char *packed_path(struct arena *arena, const char *name) {
  return strstr(arena_format(arena, "/%s/", name), "/../") ? NULL : path_tidy(arena, name);
}

// An image that has a checksum beside it checks its own bytes, and is to be refused. Debug files
// share the declarations in a dwz file.
static bool is_companion(const char *path) {
  const char *suffix = strrchr(path, '.');
  return (suffix && (!strcmp(suffix, ".chk") || !strcmp(suffix, ".hmac"))) ||
         strstr(path, "/.dwz/");
}

static bool cannot_unpack(const struct entry *entry) {
  return fail_errno(entry->error, "cannot unpack %s", entry->path);
}

static bool make_parent(struct entry *entry) {
  return folder_make(path_folder(&entry->scratch, entry->place), entry->error);
}

// Whatever the archive says, bfarm must be able to read and remove what it unpacked.
static void set_attributes(const struct entry *entry, mode_t own_access) {
  const struct packed_file *file = entry->file;
  mode_t kept = S_ISDIR(file->mode) ? ACCESSPERMS | S_ISVTX : ACCESSPERMS;
  chmod(entry->place, (file->mode & kept) | own_access);
  if (!entry->extraction->is_whole)
    return;
  const struct timespec times[] = {{file->modified, 0}, {file->modified, 0}};
  utimensat(AT_FDCWD, entry->place, times, 0);
  if (!geteuid())
    (void)!chown(entry->place, file->user, file->group);
}

// It stops at the end of the file, or with the block that reaches `wanted`.
static bool copy_content(struct entry *entry, struct bytes bytes, uint64_t wanted, int descriptor) {
  const struct packed_file *file = entry->file;
  uint8_t room[PACKAGE_BLOCK_SIZE];
  bool sound = true;
  for (uint64_t offset = 0; sound && bytes.size && offset < wanted;) {
    sound = file_write_at(descriptor, offset, bytes, entry->error);
    offset += bytes.size;
    sound = sound && file->read(file->context, room, sizeof room, &bytes, entry->error);
  }
  return sound;
}

static bool write_file(struct entry *entry, struct bytes start, uint64_t wanted) {
  struct extraction *extraction = entry->extraction;
  if (!make_parent(entry))
    return false;
  int descriptor = open(entry->place, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0)
    return cannot_unpack(entry);
  struct extracted_file written = {.path = arena_text(extraction->arena, entry->path)};
  bool sound = copy_content(entry, start, wanted, descriptor) &&
               file_digest(descriptor, &written.digest, entry->error);
  if (close(descriptor) && sound)
    return cannot_unpack(entry);
  set_attributes(entry, S_IRUSR | S_IWUSR);
  vector_push(extraction->arena, &extraction->files, written);
  return sound;
}

// Damage is for the making of its variant to report.
static bool note_image(struct entry *entry) {
  struct arena *arena = entry->extraction->arena;
  struct packed_image packed = {.path = arena_text(arena, entry->path), .size = entry->file->size};
  struct image image;
  bool is_open = image_open(entry->place, &image, entry->error);
  if (is_open) {
    packed.build_id = image.build_id.size ? bytes_to_hex(arena, image.build_id) : NULL;
    packed.is_debug_file = image.debug_only;
    image_close(&image);
  }
  vector_push(arena, &entry->extraction->contents.images, packed);
  return is_open || !is_mishap(entry->error->cause) || fail_within(entry->error, "%s", entry->path);
}

static bool take_regular_file(struct entry *entry, bool *taken) {
  struct extraction *extraction = entry->extraction;
  const struct packed_file *file = entry->file;
  uint8_t room[sizeof(Elf64_Ehdr)];
  struct bytes start;
  if (!file->read(file->context, room, sizeof room, &start, entry->error))
    return false;
  bool is_image = image_kind_of(start) == IMAGE_LOADABLE;
  *taken = is_image || is_companion(entry->path);
  if (*taken || extraction->is_whole)
    return write_file(entry, start, UINT64_MAX) && (!is_image || note_image(entry));
  // A JDK's modules are large, but their index tells whether they hold sums of its images.
  uint64_t index_size =
      strcmp(path_name(entry->path), path_name(JDK_MODULES)) ? 0 : jdk_index_size(start);
  return !index_size || write_file(entry, start, index_size);
}

static bool take_hard_link(struct entry *entry) {
  struct extraction *extraction = entry->extraction;
  const char *target = packed_path(&entry->scratch, entry->file->same_as);
  if (!target)
    return fail(entry->error, "the package's link %s leads outside the root", entry->path);
  vector_push(extraction->arena, &extraction->hard_links,
              {arena_text(extraction->arena, entry->path), arena_text(extraction->arena, target)});
  // The target is missing if it is a symbolic link or a device.
  return !extraction->is_whole ||
         (make_parent(entry) &&
          (!link(path_join(&entry->scratch, extraction->tree, target), entry->place) ||
           errno == ENOENT || cannot_unpack(entry)));
}

static bool take_folder(struct entry *entry) {
  if (!folder_make(entry->place, entry->error))
    return false;
  set_attributes(entry, S_IRWXU);
  return true;
}

static bool take_symbolic_link(struct entry *entry) {
  struct arena *arena = entry->extraction->arena;
  vector_push(arena, &entry->extraction->links,
              {arena_text(arena, entry->path), arena_text(arena, entry->file->target)});
  return make_parent(entry);
}

static bool take_entry(struct entry *entry, bool *taken) {
  struct extraction *extraction = entry->extraction;
  const struct packed_file *file = entry->file;
  entry->path = packed_path(&entry->scratch, file->name);
  if (!entry->path)
    return fail(entry->error, "the package's file %s lies outside the root", file->name);
  entry->place = path_join(&entry->scratch, extraction->tree, entry->path);
  extraction->total_size = add_saturating(extraction->total_size, file->size);
  if (extraction->total_size >> 30 >= MOST_UNPACKED_GIBIBYTES)
    return fail(entry->error, "its files exceed the limit of %d GiB", MOST_UNPACKED_GIBIBYTES);
  if (++extraction->entry_count > MOST_ENTRIES)
    return fail(entry->error, "it exceeds the limit of %d files", MOST_ENTRIES);
  if (file->same_as)
    return take_hard_link(entry);
  if (S_ISREG(file->mode))
    return take_regular_file(entry, taken);
  if (extraction->is_whole && S_ISDIR(file->mode))
    return take_folder(entry);
  if (extraction->is_whole && S_ISLNK(file->mode) && file->target && *file->target)
    return take_symbolic_link(entry);
  return true;
}

bool extract_file(struct extraction *extraction, const struct packed_file *file, bool *taken,
                  struct error *error) {
  struct entry entry = {extraction, file, .error = error};
  *taken = false;
  bool done = take_entry(&entry, taken);
  arena_release(&entry.scratch);
  return done;
}

static void give_images_their_links(struct extraction *extraction) {
  struct packed_image *images = extraction->contents.images.items;
  struct table numbers = {0}; // Of the images, from 1.
  for (size_t i = 0; i < extraction->contents.images.count; i++)
    *table_put(&numbers, table_key_of(text_bytes(images[i].path), 0)) = i + 1;
  vector_each (link, &extraction->hard_links) {
    uint64_t number = table_get(&numbers, table_key_of(text_bytes(link->target), 0));
    if (number)
      vector_push(extraction->arena, &images[number - 1].hard_links, link->path);
  }
  table_free(&numbers);
}

// The folders above every link are there already, so none of them is itself a link. Where the
// package has files below a link, those win.
bool extraction_finish(struct extraction *extraction, struct error *error) {
  struct arena scratch = {0};
  bool done = true;
  give_images_their_links(extraction);
  vector_each (link, &extraction->links)
    done = done && (!symlink(link->target, path_join(&scratch, extraction->tree, link->path)) ||
                    errno == EEXIST || fail_errno(error, "cannot unpack %s", link->path));
  arena_release(&scratch);
  return done;
}
