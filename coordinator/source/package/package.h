// What a format of packages must provide: how to recognize one, list its images, and rebuild it
// with their outputs in their places. formats.c in the folder above has a row for each.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/vector.h"
#include "coordinator/source/package/manager.h"

struct packed_image {
  const char *path;
  text_vector hard_links;
  uint64_t size;
  const char *build_id; // In hex, or NULL.
  bool is_debug_file;
  // The rest is for rebuilding.
  const char *replacement;  // A file, or NULL to keep the original.
  const char *new_build_id; // Its own, or NULL. What is named after the old one gets this name.
  bool needs_relr;          // The replacement does, and so the package must ask for glibc 2.36.
};

// A whole root file system among a package's files, as in a container image. Commands run inside
// it.
struct packed_system {
  const char *name;   // As its users know it, or NULL.
  const char *folder; // Where its root is in the package. Empty if there is no other system.
  bool runs_here;     // If not, its files other than images are never unpacked.
  text_vector variables;
  const char *working_folder; // Or NULL.
  const char *user;           // "USER" or "USER:GROUP", by name or number, or NULL.
  struct bytes notes;         // The format's own, for rebuilding.
};

// All that is known of a package without opening it again. shelf.c stores it.
struct package_contents {
  const char *name;
  const char *architecture;
  const char *version;
  VECTOR(struct packed_image) images;   // In the archive's order.
  VECTOR(struct packed_system) systems; // If there are any, each image lies in one.
  text_vector warnings;
  const char *declined; // Why a sound package gets no output, or NULL. It then has no images.
};

static inline bool any_needs_relr(const struct package_contents *contents) {
  vector_each (image, &contents->images)
    if (image->needs_relr)
      return true;
  return false;
}

struct package_release {
  const char *path;
  const char *version; // NULL if the format has no versions.
};

// Another package's new release, whose debug files this one has.
struct tie {
  const char *name;
  const char *version;
  uint64_t number;
};
typedef VECTOR(struct tie) tie_vector;

// The same package, contents and suffix must give the same bytes, whoever rebuilds, whenever, and
// on however many threads. No image need have a replacement.
struct rebuilding {
  const char *package;
  const struct package_contents *contents;
  const char *version_suffix;
  unsigned threads;
  // Two empty files.
  int output;
  int scratch;
  tie_vector ties;
};

struct extraction;

struct package_format {
  const char *name; // For messages: "a Debian package".
  // `path` is absolute, and `start` is the first 64 bytes of the file.
  bool (*recognize)(const char *path, struct bytes start);
  // Hands each of the package's files to extract.h, and fills in the rest of the contents.
  bool (*list)(const char *package, struct extraction *extraction, struct error *error);
  // What the rebuilt package is called. It must sort above the original, and a suffix that goes on
  // with ".2", ".3" and so on above that in turn.
  struct package_release (*name_release)(const char *path, const struct package_contents *contents,
                                         const char *version_suffix, struct arena *arena);
  bool (*rebuild)(const struct rebuilding *rebuilding, struct error *error);
  // What is amiss with a file that no format recognizes, if it was probably meant to be of this
  // one. Otherwise NULL, as the member may be.
  const char *(*explain)(const char *path, bool is_named);
  bool holds_systems; // Commands that are meant for those must never run in their absence.
  const struct package_manager *manager; // Or NULL.
};
