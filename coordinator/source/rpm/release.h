// The release of a rebuilt package, and what it provides by version.
#pragma once

#include "common/base/error.h"
#include "coordinator/source/rpm/tags.h"

// "VERSION-RELEASE", after "EPOCH:" if there is one.
const char *release_full_version(Header header, struct arena *arena);

// `release` may be the end of a longer text.
const char *release_with_suffix(const char *release, const char *suffix, struct arena *arena);

// Gives `header`, a copy of `original`, the new release.
bool release_raise(Header original, Header header, const char *suffix, struct arena *arena,
                   struct error *error);

// Makes that copy require a glibc that reads RELR, by the name that rpmbuild would find in its
// files.
bool release_require_relr(Header original, Header header, struct arena *arena, struct error *error);
