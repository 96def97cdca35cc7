// Writes a package's payload. librpm's writer is not used, since it records this machine's numbers
// for the owners, and looks them up in a way that is not safe in threads.
#pragma once

#include "coordinator/source/rpm/reader.h"

// Start one with `descriptor`, an empty file.
struct payload {
  int descriptor;
  uint64_t size;
  uint64_t plain_size; // Before compression.
  // SHA-256, in hex.
  const char *digest;
  const char *plain_digest;
};

// `files` is the new list. Those without a replacement get their bytes from `original`, which is
// read to its end.
bool payload_write(struct payload *payload, const rpm_file_vector *files,
                   struct rpm_reader *original, unsigned threads, struct error *error);
