// What a path on the command line stands for, and how to get at the images in it.
#pragma once

#include "coordinator/cli/inspect/subject.h"
#include "coordinator/source/find.h"
#include "coordinator/source/package/shelf.h"

enum operand_kind {
  OPERAND_IMAGE,
  OPERAND_MEMBER, // PACKAGE/PATH
  OPERAND_PACKAGE,
  OPERAND_FOLDER, // Or a glob.
};

struct operand {
  enum operand_kind kind;
  const char *text;
  const char *start;    // The file or folder that `text` starts with, as it is written there.
  const char *absolute; // The same, without links.
  const char *rest;     // Of `text`.
  // Of a folder, with paths under it. Otherwise the one file.
  struct found_files found;
};

bool operand_read(const char *text, struct arena *arena, struct operand *operand,
                  struct error *error);
bool operand_has_packages(const struct operand *operand);

// Where one of its inputs is.
struct location operand_input(const struct operand *operand, const struct input_file *input,
                              struct arena *arena);

// Takes the package's images out, into a new folder in `scratch`. The caller may remove that, which
// is `unpacked->tree`, even after a failure.
bool unpack_into(const char *scratch, const struct package_format *format, const char *package,
                 struct arena *arena, struct shelved_package *unpacked, struct error *error);
// `package` is the path by which the user knows it.
struct location member_location(const char *package, const struct shelved_package *unpacked,
                                const struct packed_image *image, struct arena *arena);

// For an image or a member.
bool operand_locate(const struct operand *operand, const char *scratch, struct arena *arena,
                    struct location *location, struct error *error);
