// Whether a file is still what it was: in its content, and in all that an output takes over from
// it.
#pragma once

#include <sys/stat.h>

#include "common/base/digest.h"
#include "common/base/error.h"

#define CHANGED_REASON "it changed while bfarm was reading it; run the batch again"

// In nanoseconds.
uint64_t modification_time(const struct stat *status);
uint64_t change_time(const struct stat *status);

// Whether two results of stat() show the same file, untouched in between.
bool same_file_version(const struct stat *a, const struct stat *b);
// `other` may be NULL.
bool is_same_file(const char *one, const char *other);

struct file_version {
  uint64_t size;
  uint64_t modified;
  uint64_t changed;
  uint32_t mode;
  uint32_t user;
  uint32_t group;
  struct digest digest;
  struct digest attributes; // The extended ones: capabilities, an access list, a signature.
};

// Of the file that had `status` before its content gave this digest.
bool file_version_of(const char *path, const struct stat *status, struct digest digest,
                     struct file_version *version, struct error *error);

// Of `content`, and of the attributes that an output gets from an input of this version.
struct digest digest_with_attributes(struct digest content, const struct file_version *input);

enum file_state {
  FILE_SAME,
  FILE_CHANGED, // Or gone.
  FILE_HIDDEN,  // It cannot be looked at just now.
};

// A new hard link changes a file's status just as a disguised write does, so then the content
// decides.
enum file_state file_compare(const struct file_version *then, const char *path,
                             const struct stat *now);
enum file_state file_compare_content(const char *path, struct digest wanted,
                                     enum file_state if_unreadable);

// Stricter, for a file that was being read all the while: it must not have been written and put
// back either. `version` may be NULL if nothing depends on the content yet.
bool file_unchanged(const char *path, const struct stat *status,
                    const struct file_version *version);
