#include "common/elf/checksum_file.h"

#include <sys/stat.h>

#include "common/base/numbers.h"

// NSS keeps libfoo.chk beside libfoo.so. Fedora's and SUSE's FIPS libraries keep .NAME.hmac.
const char *checksum_file_beside(const char *path, struct arena *arena) {
  const char *slash = strrchr(path, '/');
  const char *name = slash ? slash + 1 : path;
  const char *suffix = strstr(name, ".so");
  const char *neighbours[] = {
      arena_format(arena, ".%s.hmac", name),
      arena_format(arena, "%s.hmac", name),
      suffix ? arena_format(arena, "%.*s.chk", (int)(suffix - name), name) : NULL,
  };
  for (size_t i = 0; i < COUNT_OF(neighbours) && neighbours[i]; i++) {
    struct stat status;
    if (!lstat(arena_format(arena, "%.*s%s", (int)(name - path), path, neighbours[i]), &status))
      return neighbours[i];
  }
  return NULL;
}
