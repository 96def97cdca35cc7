// What a format's package manager makes of its packages: which of them belong together, which may
// not meet, and how a repository lists them. A format without one, such as container images, has
// none of that.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

// `holder` cannot be installed beside versions of `name` above `version`, or from it on.
struct version_ceiling {
  const char *name;
  const char *holder;
  const char *version;
  bool allows_version;
};
typedef VECTOR(struct version_ceiling) ceiling_vector;

// Twins are one package built for several architectures, which a system may have at once, but only
// in equal versions.
enum twinship {
  HAS_NO_TWINS,
  MAY_HAVE_TWINS,
  HAS_TWINS, // One for each architecture.
};

struct package_facts {
  const char *name;
  const char *architecture; // NULL if it suits all.
  const char *version;
  const char *source; // The name of what it was built from.
  enum twinship twinship;
  ceiling_vector ceilings;
};

// What a system has installed, or could install.
struct system_facts {
  text_vector architectures;
  ceiling_vector ceilings;
};

struct package_manager {
  const char *name;
  // Reads no more than the package's head.
  bool (*describe)(const char *package, struct arena *arena, struct package_facts *facts,
                   struct error *error);
  // False if the manager has no database under `root`. May be NULL.
  bool (*describe_system)(const char *root, struct arena *arena, struct system_facts *facts);
  int (*compare_versions)(const char *a, const char *b);
  // For /bin/sh -e. It writes into its current folder the indexes of the packages under $PACKAGES.
  // $PREVIOUS is the folder of the night before, if there was one: a client that has read its top
  // index must still find the files named there. $SIGNED is empty unless the function `sign` may be
  // called, with gpg's options, from standard input to standard output.
  const char *index_script;
};

// "[EPOCH:]UPSTREAM[-REVISION]", as Debian and RPM both write versions.
struct version_parts {
  unsigned long epoch;
  const char *upstream;
  const char *revision;
};

struct version_parts split_version(const char *version, struct arena *arena);
