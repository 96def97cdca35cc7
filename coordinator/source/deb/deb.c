#include "coordinator/source/deb/deb.h"

#include <string.h>

#include "coordinator/files/path.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/source/deb/apt.h"

static bool has_extension(const char *path) {
  const char *suffix = strrchr(path, '.');
  return suffix &&
         (!strcmp(suffix, ".deb") || !strcmp(suffix, ".udeb") || !strcmp(suffix, ".ddeb"));
}

static bool recognize(const char *path, struct bytes start) {
  return has_extension(path) && bytes_start_with(start, "!<arch>\n");
}

// A failed download may leave an empty file, or a server's error page.
static const char *explain(const char *path, bool is_named) {
  (void)is_named;
  return has_extension(path) ? "it does not start as a Debian package does" : NULL;
}

// "sed_4.9-1_amd64.deb" becomes "sed_4.9-1bfarm1_amd64.deb". Names of another form stay.
static struct package_release name_release(const char *path,
                                           const struct package_contents *contents,
                                           const char *version_suffix, struct arena *arena) {
  const char *first = strchr(path_name(path), '_');
  const char *last = strrchr(path_name(path), '_');
  if (first != last) {
    const char *stem = arena_format(arena, "%.*s", (int)(last - path), path);
    path = arena_format(arena, "%s%s", version_with_suffix(stem, version_suffix, arena), last);
  }
  return (struct package_release){path,
                                  version_with_suffix(contents->version, version_suffix, arena)};
}

const struct package_format deb_format = {.name = "a Debian package",
                                          .recognize = recognize,
                                          .list = deb_list,
                                          .name_release = name_release,
                                          .rebuild = deb_rebuild,
                                          .explain = explain,
                                          .manager = &apt_manager};
