// Preloaded into bfarm, this makes its calls on files go wrong. $FAULT is "KIND FIRST COUNT":
//   error     COUNT calls of any kind, from the FIRST on, fail with EIO;
//   shortage  so many openings fail with EMFILE;
//   full      so many calls that need room fail with ENOSPC;
//   kill      the process is killed before its FIRST change to a file.
// It also skips fsync(), which only a failure of the machine could tell.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  READS = 1,
  OPENS = 2,
  GROWS = 4,
  REMOVES = 8,
};

static const struct kind {
  const char *name;
  int calls;
  int cause;
} kinds[] = {{"error", READS | OPENS | GROWS | REMOVES, EIO},
             {"shortage", OPENS, EMFILE},
             {"full", GROWS, ENOSPC},
             {"kill", GROWS | REMOVES, 0}};

static struct kind kind;
static long first;
static long count;
static atomic_long calls_seen;

__attribute__((constructor)) static void read_plan(void) {
  char name[16];
  const char *plan = getenv("FAULT");
  if (plan && sscanf(plan, "%15s %ld %ld", name, &first, &count) == 3)
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
      if (!strcmp(name, kinds[i].name))
        kind = kinds[i];
}

static bool strikes(int call) {
  static const char note[] = "the fault strikes\n";
  long number = kind.calls & call ? ++calls_seen : 0;
  if (!number || number < first || number >= first + count)
    return false;
  if (number == first)
    (void)!write(STDERR_FILENO, note, strlen(note));
  if (!kind.cause)
    kill(getpid(), SIGKILL);
  errno = kind.cause;
  return true;
}

#define FORWARD(name, call, failure, ...)                                                          \
  static __typeof__(name) *_Atomic real;                                                           \
  if (!real)                                                                                       \
    real = dlsym(RTLD_NEXT, #name);                                                                \
  return strikes(call) ? (failure) : real(__VA_ARGS__)

int openat(int folder, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  FORWARD(openat, OPENS | (flags & O_EXCL ? GROWS : 0), -1, folder, path, flags, mode);
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return openat(AT_FDCWD, path, flags, mode);
}

DIR *opendir(const char *path) {
  FORWARD(opendir, OPENS, NULL, path);
}

int fstatat(int folder, const char *path, struct stat *status, int flags) {
  FORWARD(fstatat, READS, -1, folder, path, status, flags);
}

int stat(const char *path, struct stat *status) {
  return fstatat(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, struct stat *status) {
  return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

ssize_t readlinkat(int folder, const char *path, char *target, size_t size) {
  FORWARD(readlinkat, READS, -1, folder, path, target, size);
}

ssize_t readlink(const char *path, char *target, size_t size) {
  return readlinkat(AT_FDCWD, path, target, size);
}

ssize_t pread(int file, void *data, size_t size, off_t offset) {
  FORWARD(pread, READS, -1, file, data, size, offset);
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
  FORWARD(pwrite, GROWS, -1, file, data, size, offset);
}

// A full disk does not hide that a folder exists.
int mkdirat(int folder, const char *path, mode_t mode) {
  FORWARD(mkdirat, faccessat(folder, path, F_OK, AT_SYMLINK_NOFOLLOW) ? GROWS : READS, -1, folder,
          path, mode);
}

int mkdir(const char *path, mode_t mode) {
  return mkdirat(AT_FDCWD, path, mode);
}

int renameat(int folder, const char *from, int new_folder, const char *to) {
  FORWARD(renameat, GROWS, -1, folder, from, new_folder, to);
}

int rename(const char *from, const char *to) {
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int linkat(int folder, const char *from, int new_folder, const char *to, int flags) {
  FORWARD(linkat, GROWS, -1, folder, from, new_folder, to, flags);
}

int symlinkat(const char *target, int folder, const char *path) {
  FORWARD(symlinkat, GROWS, -1, target, folder, path);
}

int unlinkat(int folder, const char *path, int flags) {
  FORWARD(unlinkat, REMOVES, -1, folder, path, flags);
}

int unlink(const char *path) {
  return unlinkat(AT_FDCWD, path, 0);
}

int fsync(int file) {
  (void)file;
  return strikes(GROWS) ? -1 : 0;
}
