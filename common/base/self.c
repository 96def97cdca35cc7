#include "common/base/self.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

const char *started_as(void) {
  unsigned long kept = getauxval(AT_STARTED_AS);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return (const char *)(kept ? kept : getauxval(AT_EXECFN));
}

const char *own_executable(void) {
  return access(RUNNING_EXECUTABLE, F_OK) ? started_as() : RUNNING_EXECUTABLE;
}

bool locate_own_executable(char path[PATH_MAX]) {
  ssize_t size = readlink(RUNNING_EXECUTABLE, path, PATH_MAX - 1);
  if (size < 0)
    return realpath(started_as(), path) != NULL;
  path[size] = '\0';
  return true;
}
