// The list of a package's files. A header holds it as columns, one tag for each property, and rpm
// installs by these: the payload only supplies the bytes of regular files.
#pragma once

#include <rpm/rpmfiles.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "coordinator/source/rpm/tags.h"

struct rpm_file {
  const char *path; // Without the leading slash.
  uint32_t origin;  // The row of the original header that has its other properties.
  mode_t mode;
  uint64_t size;
  const char *digest; // In hex. May be empty, like the next.
  const char *target;
  bool is_ghost; // The package owns the name, but brings no file.
  const char *replacement;
};

typedef VECTOR(struct rpm_file) rpm_file_vector;

// Whether all columns are equally long. Not every librpm checks that before it reads them.
bool files_check_columns(Header signature, Header header, struct error *error);
// In the header's order.
bool files_read(Header header, rpmfiles table, struct arena *arena, rpm_file_vector *files,
                struct error *error);

// The rows of all names of a regular file, its own included, in rising order. The payload has the
// bytes with the last.
address_vector files_hard_links(rpmfiles table, uint32_t row, struct arena *arena);

// Gives `header` the columns for `files`, whose origins are in `original`.
void files_write(const rpm_file_vector *files, Header original, Header header, struct arena *arena);
// The same for the columns in a signature header.
void files_write_signatures(const rpm_file_vector *files, Header original, Header signature,
                            struct arena *arena);
