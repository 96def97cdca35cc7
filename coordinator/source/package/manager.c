#include "coordinator/source/package/manager.h"

#include <stdlib.h>
#include <string.h>

struct version_parts split_version(const char *version, struct arena *arena) {
  const char *colon = strchr(version, ':');
  char *upstream = arena_text(arena, colon ? colon + 1 : version);
  char *hyphen = strrchr(upstream, '-');
  if (hyphen)
    *hyphen = '\0';
  return (struct version_parts){colon ? strtoul(version, NULL, 10) : 0, upstream,
                                hyphen ? hyphen + 1 : ""};
}
