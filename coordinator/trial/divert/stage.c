#include "coordinator/trial/divert/stage.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "coordinator/files/collage.h"
#include "coordinator/files/path.h"

enum {
  PASSABLE = S_IRWXU | S_IXGRP | S_IXOTH,
};

// The loader finds its own name by the header's address, and the kernel by its offset. So the
// program still sees the old name.
static bool change_loader(int copy, off_t end, const struct staging *staging) {
  Elf64_Phdr header;
  size_t size = strlen(staging->loader) + 1;
  if (pread(copy, &header, sizeof header, staging->loader_header) != sizeof header)
    return false;
  header.p_offset = (uint64_t)end;
  header.p_filesz = size;
  return pwrite(copy, staging->loader, size, end) == (ssize_t)size &&
         pwrite(copy, &header, sizeof header, staging->loader_header) == sizeof header;
}

static bool fill_copy(int source, int copy, const struct stat *status,
                      const struct staging *staging) {
  for (off_t done = 0; done < status->st_size;)
    if (sendfile(copy, source, &done, (size_t)(status->st_size - done)) <= 0)
      return false;
  (void)!fchown(copy, status->st_uid, status->st_gid);
  return (!staging->loader || change_loader(copy, status->st_size, staging)) &&
         !fchmod(copy, status->st_mode & ACCESSPERMS) &&
         !futimens(copy, (struct timespec[]){status->st_mtim, status->st_mtim});
}

static bool make_copy(const struct staging *staging, const struct stat *status, const char *place) {
  int source = open(staging->source, O_RDONLY | O_CLOEXEC);
  if (source < 0)
    return false;
  int copy = open(place, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
  bool copied = copy >= 0 && fill_copy(source, copy, status, staging);
  int problem = errno;
  close(source);
  if (copy >= 0)
    close(copy);
  if (!copied)
    unlink(place);
  errno = problem;
  return copied;
}

static bool make_file(const struct staging *staging, const struct stat *status, const char *place) {
  if (!staging->loader && !staging->is_closed)
    return !symlink(staging->source, place);
  return (!staging->loader && !link(staging->source, place)) || make_copy(staging, status, place);
}

static bool make_passable(const char *folder) {
  return mkdir(folder, PASSABLE) ? errno == EEXIST : !chmod(folder, PASSABLE);
}

static bool make_link(const char *target, const char *place) {
  return !symlink(target, place) || errno == EEXIST;
}

// Commands may rebuild a program, and run it again.
static uint64_t hash_entry(const struct staging *staging, const struct stat *status) {
  const char *loader = staging->loader ? staging->loader : "";
  const uint64_t facts[] = {status->st_ino, (uint64_t)status->st_size, status->st_mode,
                            (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};
  return hash_of(staging->path, strlen(staging->path),
                 hash_of(loader, strlen(loader), hash_of(facts, sizeof facts, 0)));
}

bool stage_file(const char *stage, const struct staging *staging, const char *name,
                char real[PATH_MAX]) {
  struct stat status;
  char entry[PATH_MAX];
  char file[PATH_MAX];
  char place[PATH_MAX];
  if (stat(staging->source, &status) ||
      !path_format(entry, "%s/%016" PRIx64, stage, hash_entry(staging, &status)) ||
      !path_format(file, "%s/file", entry) || !path_format(place, "%s/path", entry))
    return false;
  if (access(file, F_OK) && !(make_passable(entry) && make_link(staging->path, place) &&
                              make_file(staging, &status, file)))
    return false;
  if (!name)
    return path_format(real, "%s", file);
  return path_format(place, "%s/as", entry) && make_passable(place) &&
         path_format(file, "%s/%s", place, name) && make_link("../file", file) &&
         path_format(real, "%s", file);
}

bool stage_substitute(const char *stage, const char *path, const char *source,
                      char real[PATH_MAX]) {
  return stage_file(stage, &(struct staging){path, source, .is_closed = true}, NULL, real);
}

bool stage_path_of(const char *stage, const char *real, char path[PATH_MAX]) {
  const char *inside = path_inside(real, stage);
  char link[PATH_MAX];
  if (!inside || !path_format(link, "%s/%.*s/path", stage, (int)strcspn(inside, "/"), inside))
    return false;
  ssize_t length = readlink(link, path, PATH_MAX - 1);
  path[length < 0 ? 0 : length] = '\0';
  return length > 0;
}
