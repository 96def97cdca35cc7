#include "coordinator/store/ownership/mark.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

enum {
  SAMPLE_SIZE = 4096,
};

static bool read_sample(int descriptor, uint64_t offset, uint8_t *room, struct bytes *sample) {
  ssize_t size = TEMP_FAILURE_RETRY(pread(descriptor, room, SAMPLE_SIZE, (off_t)offset));
  *sample = (struct bytes){room, size < 0 ? 0 : (size_t)size};
  return size >= 0;
}

// Fails with errno set.
static bool examine(const struct mark *mark, const char *path, uint64_t size, bool *marked) {
  int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0)
    return false;
  uint8_t rooms[2][SAMPLE_SIZE];
  struct bytes start;
  struct bytes end = {0};
  bool is_read = read_sample(descriptor, 0, rooms[0], &start) &&
                 (!mark->end ||
                  read_sample(descriptor, size - min_u64(size, strlen(mark->end)), rooms[1], &end));
  int cause = errno;
  close(descriptor);
  *marked = is_read && (!mark->start || bytes_start_with(start, mark->start)) &&
            (!mark->end || bytes_start_with(end, mark->end)) &&
            (!mark->recognize || mark->recognize(start));
  errno = cause;
  return is_read;
}

bool mark_is_on(const struct mark *mark, const char *path) {
  struct stat status;
  bool marked = false;
  return !lstat(path, &status) && S_ISREG(status.st_mode) &&
         examine(mark, path, (uint64_t)status.st_size, &marked) && marked;
}

bool mark_allows(const struct mark *mark, const char *path, struct error *error) {
  struct stat status;
  if (stat(path, &status))
    return errno == ENOENT || fail_errno(error, "cannot use %s", path);
  bool marked = S_ISREG(status.st_mode) && !status.st_size;
  if (S_ISREG(status.st_mode) && !marked && !examine(mark, path, (uint64_t)status.st_size, &marked))
    return fail_errno(error, "cannot read %s", path);
  return marked || fail(error,
                        "%s is in the way, and is not %s as bfarm wrote it; remove it, or name "
                        "another file",
                        path, mark->kind);
}

bool mark_replace(const struct mark *mark, const char *path, struct bytes content,
                  struct error *error) {
  if (!mark_allows(mark, path, error))
    return false;
  // The links end, or stat() would have failed.
  struct arena arena = {0};
  for (const char *target; (target = path_read_link(&arena, path));)
    path = path_join(&arena, path_folder(&arena, path), target);
  bool replaced = file_replace(path, content, error);
  arena_release(&arena);
  return replaced;
}
