// All is done with locks on the bytes of one empty file. Byte 0 is for single changes. After it,
// each count of parts has a row, with a byte for each part. A part locks its own byte for writing
// and all other rows for reading, so two runs collide unless they differ within one row.
#include "coordinator/store/turns.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/kernel.h"

enum {
  ROW_SIZE = MOST_PARTS + 1,
  TO_THE_END = 0,
};

// A file system without locks cannot keep runs apart, which is no reason to refuse one.
static bool lock_bytes(const struct turns *turns, int command, short type, uint64_t start,
                       uint64_t size) {
  struct flock range = {.l_type = type, .l_start = (off_t)start, .l_len = (off_t)size};
  return !TEMP_FAILURE_RETRY(fcntl(turns->file, command, &range)) ||
         (errno != EAGAIN && errno != EACCES);
}

bool turns_open(struct turns *turns, const char *path, struct part part, struct error *error) {
  *turns = (struct turns){.file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE),
                          .part = part,
                          .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
  return turns->file >= 0 || fail_errno(error, "cannot create %s", path);
}

void turns_close(struct turns *turns) {
  if (turns->file >= 0)
    close(turns->file);
}

bool turns_try_start(struct turns *turns) {
  uint64_t row = turns->part.count * ROW_SIZE;
  if (lock_bytes(turns, F_OFD_SETLK, F_WRLCK, row + turns->part.index, 1) &&
      lock_bytes(turns, F_OFD_SETLK, F_RDLCK, 1, row - 1) &&
      lock_bytes(turns, F_OFD_SETLK, F_RDLCK, row + ROW_SIZE, TO_THE_END))
    return true;
  lock_bytes(turns, F_OFD_SETLK, F_UNLCK, 0, TO_THE_END);
  return false;
}

void turns_enter(struct turns *turns) {
  pthread_mutex_lock(&turns->lock);
  if (!turns->depth++ && turns->part.count > 1)
    lock_bytes(turns, F_OFD_SETLKW, F_WRLCK, 0, 1);
}

void turns_leave(struct turns *turns) {
  if (!--turns->depth && turns->part.count > 1)
    lock_bytes(turns, F_OFD_SETLK, F_UNLCK, 0, 1);
  pthread_mutex_unlock(&turns->lock);
}
