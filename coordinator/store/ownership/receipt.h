// A receipt: what bfarm published for one input, described so exactly that it can be told from
// anything else later. It is written before the files appear. schemas/state.md gives the format.
#pragma once

#include <sys/stat.h>

#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/wire/record.h"
#include "coordinator/files/version.h"

// A digest of zero is unknown, and then the size and the time have to do.
struct written_file {
  bool is_debug;
  const char *path;
  uint64_t size;
  uint64_t modified; // In nanoseconds.
  struct digest digest;
  const char *target; // Of a symbolic link, or NULL.
  bool is_vague;      // A further name in version 1, which does not say what kind of link it is.
};

struct receipt {
  const char *name; // Of the receipt's own file.
  uint32_t version;
  const char *source; // The input's path under the root.
  struct file_version input;
  struct digest content;             // Differs whenever the bytes or the attributes may.
  VECTOR(struct written_file) files; // The output comes first, and its further names last.
};

extern const struct record_type file_version_type;

enum {
  RECEIPT_VERSION = 2,
};

// Receipts that vouch for different things have different names, so none ever hides another.
const char *receipt_name(const struct receipt *receipt, struct arena *arena);
struct bytes receipt_pack(const struct receipt *receipt, struct arena *arena);
// False if it is damaged, or of an unknown version.
bool receipt_unpack(struct bytes packed, struct arena *arena, struct receipt *receipt);

// What is found under a name.
struct sighting {
  enum {
    SEEN_NOTHING,
    SEEN_FILE,
    SEEN_LINK,
    SEEN_FOLDER,
    SEEN_OTHER,
  } kind;
  // If nothing can be there, the file or link that stands in the place of a folder above.
  const char *obstacle;
  struct stat status;
  const char *target;
  struct digest digest; // Zero if the file was not read.
};

// Whether `seen` is the very thing that `file`, one of the receipt's, describes.
bool receipt_vouches(const struct receipt *receipt, const struct written_file *file,
                     const struct sighting *seen);

// Of the input under `name`: the source, or one of its hard links. `first` is the absolute path of
// the receipt's first file.
enum file_state receipt_input_state(const struct receipt *receipt, const char *root,
                                    const char *name, const char *first);

// Whether the file is the output itself, under one of its names.
static inline bool is_output_file(const struct written_file *file) {
  return !file->is_debug && !file->target;
}
