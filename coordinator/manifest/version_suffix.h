// What is added to the version of a rewritten package. By the order of deb-version(7), the result
// must come after the original, and should come before the distribution's next update of it.
// source/rpm/release.c joins it to a release so that the same holds by the order of RPM.
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

// Letters sort before the "+" and "." of Debian's updates, and these before Ubuntu's "build" and
// "ubuntu".
#define DEFAULT_VERSION_SUFFIX "bfarm1"

// Orders two revisions, or two upstream versions, as dpkg does.
int compare_debian_revisions(const char *a, const char *b);

// Fails unless the suffix makes any version a valid, later one.
bool version_suffix_check(const char *suffix, struct error *error);

// A warning if the suffix can keep an update from being installed, or NULL.
const char *version_suffix_warning(const char *suffix, struct arena *arena);

const char *version_with_suffix(const char *version, const char *suffix, struct arena *arena);
