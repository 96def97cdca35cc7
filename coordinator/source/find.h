// From a manifest's "images" to a list of files.
#pragma once

#include <sys/stat.h>

#include "coordinator/manifest/manifest.h"
#include "coordinator/source/package/package.h"

enum input_kind {
  INPUT_IMAGE,
  INPUT_PACKAGE,
  INPUT_DECLINED, // A sound file of a sort that bfarm does not rewrite.
  INPUT_BAD,      // Missing, unreadable, or named as an image though it is none.
};

// One file, with all its names. They are relative to the root, and have no link among their
// folders.
struct input_file {
  const char *path;       // The first of its hard links, bytewise.
  text_vector hard_links; // The others.
  text_vector links;      // Symbolic links that lead to it.
  enum input_kind kind;
  const struct package_format *format; // Of a package.
  const char *reason;                  // If it is declined or bad.
  bool is_unreadable;                  // It is bad for that, and not for what it holds.
  bool is_mishap;                      // It is bad through the machine's trouble, not its own.
  struct stat status;
};
typedef VECTOR(struct input_file) input_file_vector;

// Whether one of its names is `path`, or lies in a folder of that name.
bool input_has_name(const struct input_file *input, const char *path);

struct input_search {
  const char *root;
  text_vector patterns;
  text_vector avoided; // Absolute paths of folders that are not entered.
  const char *state;   // Where to remember what was passed over, or NULL.
};

struct found_files {
  // Sorted by path. Besides the names that the patterns lead to, an image has those that lie beside
  // it, such as a library's soname link.
  input_file_vector inputs;
  text_vector archives;      // Of kinds that no format handles. Sorted.
  text_vector idle_patterns; // They led to no input.
  const char *overlap;       // A named file that lies in an avoided folder, or NULL.
};

struct found_files search_files(const struct input_search *search, struct arena *arena);

// That search, for a manifest. Fails if there is no input, or if one is named that lies where the
// batch writes. `archives` may be NULL.
bool find_inputs(const struct manifest *manifest, struct arena *arena, input_file_vector *inputs,
                 text_vector *archives, text_vector *warnings, struct error *error);
