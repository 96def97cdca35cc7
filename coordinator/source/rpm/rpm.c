#include "coordinator/source/rpm/rpm.h"

#include <string.h>

#include "coordinator/source/rpm/dnf.h"
#include "coordinator/source/rpm/reader.h"
#include "coordinator/source/rpm/release.h"

#define EXTENSION ".rpm"

static bool ends_with(const char *path, const char *ending) {
  return strlen(path) > strlen(ending) && !strcmp(path + strlen(path) - strlen(ending), ending);
}

static bool recognize(const char *path, struct bytes start) {
  return ends_with(path, EXTENSION) && bytes_start_with(start, LEAD_MAGIC) &&
         !(start.size > LEAD_IS_SOURCE && start.data[LEAD_IS_SOURCE]);
}

// Mirrors are full of source and delta RPMs, so those are spoken of only if they are named.
static const char *explain(const char *path, bool is_named) {
  if (ends_with(path, ".src" EXTENSION) || ends_with(path, ".nosrc" EXTENSION))
    return is_named ? "it is a source RPM; submit the packages that are built from it" : NULL;
  if (ends_with(path, ".drpm"))
    return is_named ? DELTA_REASON : NULL;
  return ends_with(path, EXTENSION) ? "it does not start as a binary RPM package does" : NULL;
}

// "sed-4.8-9.el9.x86_64.rpm" becomes "sed-4.8-9.el9^bfarm1.x86_64.rpm". Names of another form stay.
static struct package_release name_release(const char *path,
                                           const struct package_contents *contents,
                                           const char *version_suffix, struct arena *arena) {
  const char *release = strrchr(contents->version, '-');
  const char *ending = arena_format(arena, "%s.%s" EXTENSION, release, contents->architecture);
  if (ends_with(path, ending))
    path =
        arena_format(arena, "%.*s%s.%s" EXTENSION, (int)(strlen(path) - strlen(ending)), path,
                     release_with_suffix(release, version_suffix, arena), contents->architecture);
  return (struct package_release){path,
                                  release_with_suffix(contents->version, version_suffix, arena)};
}

const struct package_format rpm_format = {.name = "a binary RPM package",
                                          .recognize = recognize,
                                          .list = rpm_list,
                                          .name_release = name_release,
                                          .rebuild = rpm_rebuild,
                                          .explain = explain,
                                          .manager = &dnf_manager};
