// The two files of a Debian package's control archive that change when its programs do.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "coordinator/source/package/package.h"

// The value of a field of deb-control(5), or NULL.
const char *control_field(const char *control, const char *name, struct arena *arena);

// Fails unless it is one paragraph of distinct fields, with a valid name and version.
bool control_check(const char *control, struct arena *arena, struct error *error);

// Adds the suffix to Version, and `added_kilobytes` to Installed-Size. So that other packages'
// dependencies on the exact old version still hold, the package also Provides its former self.
// The text must have passed control_check().
const char *control_rewrite(const char *control, const char *suffix, int64_t added_kilobytes,
                            struct arena *arena);

// For a debug package: makes it depend on the ties' new versions, and gives Build-Ids the new ids.
const char *control_follow(const char *control, const struct rebuilding *rebuilding,
                           struct arena *arena);

// Makes it depend on a glibc that reads RELR. The text must have passed control_check().
const char *control_require_relr(const char *control, struct arena *arena);

struct checksum {
  const char *path;
  const char *md5;      // In hex.
  const char *new_path; // For md5sums_rewrite(): of the same length, or NULL.
};
typedef VECTOR(struct checksum) checksum_vector;

// The lines of deb-md5sums(5), sorted for checksum_of().
checksum_vector md5sums_read(const char *md5sums, struct arena *arena);
// NULL if the path has none.
const char *checksum_of(const checksum_vector *sorted, const char *path);

// That file, with new sums for some of its paths.
const char *md5sums_rewrite(const char *md5sums, const checksum_vector *changed,
                            struct arena *arena);
