#include "coordinator/files/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/kernel.h"
#include "coordinator/files/path.h"

enum {
  CHUNK_SIZE = 64 << 10,
  RANDOM_NAME_BYTES = 8,
};

bool folder_list(struct arena *arena, const char *path, text_vector *names) {
  *names = (text_vector){0};
  DIR *folder = opendir(path);
  if (!folder)
    return false;
  for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      vector_push(arena, names, arena_text(arena, entry->d_name));
  int problem = errno;
  closedir(folder);
  texts_sort(names);
  errno = problem;
  return !problem;
}

static bool make_one(const char *path) {
  struct stat status;
  if (!mkdir(path, ACCESSPERMS))
    return true;
  if (errno != EEXIST || stat(path, &status))
    return false;
  errno = ENOTDIR;
  return S_ISDIR(status.st_mode);
}

bool folder_make(const char *path, struct error *error) {
  if (make_one(path))
    return true;
  if (errno != ENOENT)
    return fail_errno(error, "cannot make the folder %s", path);
  struct arena arena = {0};
  const char *parent = path_folder(&arena, path);
  bool made = (!*parent || folder_make(parent, error)) &&
              (make_one(path) || fail_errno(error, "cannot make the folder %s", path));
  arena_release(&arena);
  return made;
}

void folder_remove(const char *path) {
  struct stat status;
  if (!unlink(path) || lstat(path, &status) || !S_ISDIR(status.st_mode))
    return;
  chmod(path, S_IRWXU);
  struct arena arena = {0};
  text_vector names;
  folder_list(&arena, path, &names);
  vector_each (name, &names)
    folder_remove(path_join(&arena, path, *name));
  arena_release(&arena);
  rmdir(path);
}

static bool read_all(int descriptor, size_t limit, struct buffer *buffer, struct error *error) {
  for (uint8_t chunk[CHUNK_SIZE]; buffer->size <= limit;) {
    ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk));
    if (size <= 0)
      return !size || fail_errno(error, "cannot read");
    buffer_append(buffer, chunk, (size_t)size);
  }
  return fail(error, "it is larger than the limit of %zu bytes", limit);
}

bool file_read(struct arena *arena, const char *path, size_t limit, struct bytes *content,
               struct error *error) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_errno(error, "cannot open");
  struct buffer buffer = {.arena = arena};
  bool done = read_all(descriptor, limit, &buffer, error);
  close(descriptor);
  buffer_text(&buffer, "");
  *content = (struct bytes){buffer.data, buffer.size - 1};
  return done;
}

bool file_sync(int descriptor, struct error *error) {
  // A file system that cannot do this is no reason to refuse the work.
  return !fsync(descriptor) || errno == EINVAL || errno == ENOSYS ||
         fail_errno(error, "cannot write");
}

static bool write_new(const char *path, struct bytes content, struct error *error) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  if (descriptor < 0)
    return fail_errno(error, "cannot create");
  bool written = file_write_at(descriptor, 0, content, error) && file_sync(descriptor, error);
  // Network file systems report a full disk only now.
  return close(descriptor) ? fail_errno(error, "cannot write") : written;
}

bool file_replace(const char *path, struct bytes content, struct error *error) {
  struct arena arena = {0};
  const char *draft =
      path_join(&arena, path_folder(&arena, path), unique_name(&arena, DRAFT_NAME_PREFIX));
  bool done = write_new(draft, content, error) &&
              (!rename(draft, path) || fail_errno(error, "cannot replace"));
  if (!done)
    unlink(draft);
  arena_release(&arena);
  return done || fail_within(error, "%s", path);
}

bool file_digest_at(const char *path, struct digest *digest, struct error *error) {
  int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0)
    return fail_errno(error, "cannot open");
  bool done = file_digest(descriptor, digest, error);
  close(descriptor);
  return done;
}

const char *unique_name(struct arena *arena, const char *prefix) {
  uint8_t random[RANDOM_NAME_BYTES];
  if (!random_bytes(random, sizeof random))
    abort();
  return arena_format(arena, "%s%s", prefix,
                      bytes_to_hex(arena, (struct bytes){random, sizeof random}));
}

static bool is_hex(const char *text, size_t bytes) {
  return strlen(text) == 2 * bytes && !text[strspn(text, "0123456789abcdef")];
}

bool is_unique_name(const char *name, const char *prefix) {
  return !strncmp(name, prefix, strlen(prefix)) && is_hex(name + strlen(prefix), RANDOM_NAME_BYTES);
}

bool is_digest_name(const char *name) {
  return is_hex(name, sizeof(struct digest));
}

bool files_are_equal(const char *one, const char *other) {
  struct stat a;
  struct stat b;
  struct digest digests[2];
  struct error ignored;
  return !stat(one, &a) && !stat(other, &b) && a.st_size == b.st_size &&
         ((a.st_dev == b.st_dev && a.st_ino == b.st_ino) ||
          (file_digest_at(one, &digests[0], &ignored) &&
           file_digest_at(other, &digests[1], &ignored) && digest_equal(digests[0], digests[1])));
}
