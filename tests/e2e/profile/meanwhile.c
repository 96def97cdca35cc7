// Preloaded into bfarm, this runs the shell command $MEANWHILE just before the Nth time that a path
// with "/up" in it is opened or listed. N is $MOMENT.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_long calls_seen;

static void count_call(const char *path) {
  const char *command = getenv("MEANWHILE");
  const char *moment = getenv("MOMENT");
  const char *last = strrchr(path, '/');
  if (!command || !moment || !last || (!strstr(path, "/up/") && strcmp(last, "/up") != 0) ||
      ++calls_seen != strtol(moment, NULL, 10))
    return;
  unsetenv("LD_PRELOAD");
  if (system(command)) // NOLINT(cert-env33-c): it is the test's own.
    abort();
}

int open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  count_call(path);
  return openat(AT_FDCWD, path, flags, mode);
}

DIR *opendir(const char *path) {
  count_call(path);
  return ((DIR * (*)(const char *)) dlsym(RTLD_NEXT, "opendir"))(path);
}
