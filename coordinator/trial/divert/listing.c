#include "coordinator/trial/divert/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/numbers.h"

enum {
  BATCH_SIZE = 8192,
};

// Drops the entries that the root's folder has too, and returns the size of the others.
static size_t keep_new_entries(char *entries, size_t size, const char *real, off_t *until) {
  size_t kept = 0;
  for (size_t offset = 0, length; offset < size; offset += length) {
    struct dirent64 *entry = (struct dirent64 *)(entries + offset);
    char path[PATH_MAX];
    struct stat status;
    length = entry->d_reclen;
    *until = entry->d_off;
    entry->d_off = 0;
    if (path_format(path, "%s/%s", real, entry->d_name) && lstat(path, &status)) {
      memmove(entries + kept, entry, length);
      kept += length;
    }
  }
  return kept;
}

// Returns zero at the end.
static size_t read_new_entries(const char *laid, const char *real, char *entries, size_t size,
                               off_t *until) {
  int folder = open(laid, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return 0;
  size_t kept = 0;
  lseek(folder, *until, SEEK_SET);
  for (long length; !kept && (length = syscall(SYS_getdents64, folder, entries, size)) > 0;)
    kept = keep_new_entries(entries, (size_t)length, real, until);
  close(folder);
  return kept;
}

bool divert_listing(const struct stop *stop) {
  struct tracee *tracee = stop->tracee;
  const char *layer = stop->diversion->collage.layer;
  int descriptor = (int)tracee->arguments[0];
  char link[PATH_MAX];
  char real[PATH_MAX];
  char path[PATH_MAX];
  char laid[PATH_MAX];
  path_format(link, "/proc/thread-self/fd/%d", descriptor);
  if (!route_read_link(stop, link, real, path))
    return false;
  if (*path == '/' && stop->note_use)
    stop->note_use(stop->context, path, USE_LIST);
  if (*path != '/' || !layer || tracee->number != SYS_getdents64 ||
      !path_format(laid, "%s%s", layer, path) || access(laid, F_OK))
    return tracee_leave_call(tracee);
  int64_t position = 0;
  if (!tracee_file_position(tracee, descriptor, &position))
    return false;
  if (position)
    return tracee_leave_call(tracee);
  uint64_t folder = hash_of(path, strlen(path), (uint64_t)descriptor);
  off_t until = tracee->listed_folder == folder ? tracee->listed_until : 0;
  alignas(struct dirent64) char entries[BATCH_SIZE];
  size_t size = read_new_entries(laid, real, entries,
                                 min_u64(sizeof entries, (uint32_t)tracee->arguments[2]), &until);
  if (!tracee_write(tracee, tracee->arguments[1], entries, size))
    return false;
  tracee->listed_folder = size ? folder : 0;
  tracee->listed_until = until;
  return size ? tracee_answer(tracee, (int64_t)size) : tracee_leave_call(tracee);
}
