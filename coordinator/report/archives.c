#include "coordinator/report/archives.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/numbers.h"
#include "coordinator/text/json.h"

// The first that fits counts. An AppImage is an ELF file, and so has a row of its own.
static const char *const endings[] = {
    ".whl",     ".egg",  ".conda",   ".gem",     ".jar",         ".war",        ".ear",
    ".jmod",    ".aar",  ".nupkg",   ".apk",     ".pkg.tar.zst", ".pkg.tar.xz", ".pkg.tar.gz",
    ".ipk",     ".xbps", ".snap",    ".flatpak", ".sif",         ".squashfs",   ".sqsh",
    ".iso",     ".cpio", ".cpio.gz", ".zip",     ".7z",          ".tar",        ".tar.gz",
    ".tar.bz2", ".tgz",  ".tar.xz",  ".tar.zst", ".tar.lz",      ".tar.lz4",    ".tar.lzma",
    ".tbz",     ".tbz2", ".txz",     ".tzst",
};

// Documentation, and the sources that lie beside the packages in a Debian pool.
static const char *const without_programs[] = {
    "share/doc/*", "*/share/doc/*", "*.orig.tar.*", "*.orig-*.tar.*", "*.debian.tar.*",
};

static bool may_hold_programs(const char *path) {
  for (size_t i = 0; i < COUNT_OF(without_programs); i++)
    if (!fnmatch(without_programs[i], path, 0))
      return false;
  return true;
}

const char *archive_ending(const char *path) {
  size_t length = strlen(path);
  for (size_t i = 0; i < COUNT_OF(endings); i++)
    if (length > strlen(endings[i]) && !strcasecmp(path + length - strlen(endings[i]), endings[i]))
      return may_hold_programs(path) ? endings[i] : NULL;
  return NULL;
}

json_t *archives_to_json(const text_vector *paths) {
  json_t *counts = paths->count ? json_object() : NULL;
  vector_each (path, paths) {
    const char *ending = archive_ending(*path);
    json_object_set_new(counts, ending, json_integer(member_number(counts, ending) + 1));
  }
  return counts;
}

const char *describe_archives(const json_t *counts, struct arena *arena) {
  text_vector parts = {0};
  uint64_t total = 0;
  for (size_t i = 0; i < COUNT_OF(endings); i++) {
    json_int_t count = member_number(counts, endings[i]);
    total += (uint64_t)count;
    if (count)
      vector_push(arena, &parts, arena_format(arena, "%lld %s", count, endings[i]));
  }
  if (!total)
    return NULL;
  return arena_format(arena, "%" PRIu64 " archive%s that bfarm does not handle: %s", total,
                      total == 1 ? "" : "s", texts_join(arena, &parts, parts.count, ", "));
}
