// Whole files: mapped for reading, digested, and written without short writes.
#pragma once

#include "common/base/bytes.h"
#include "common/base/digest.h"
#include "common/base/error.h"

struct mapped_file {
  struct bytes bytes;
  int descriptor;
};

// Only regular files are accepted; a FIFO fails without blocking. Messages leave the path out.
bool file_map(const char *path, struct mapped_file *file, struct error *error);
void file_unmap(struct mapped_file *file);
// Takes the pages touched so far out of this process's memory. They come back when touched again.
void file_forget_pages(const struct mapped_file *file);
// How much of all mapped files this process has in memory. The greatest number if that is unknown.
uint64_t files_resident_bytes(void);

// Equals digest_of() the content, but reads the file, so that it does not all become resident.
bool file_digest(int descriptor, struct digest *digest, struct error *error);

bool file_write_at(int descriptor, uint64_t offset, struct bytes bytes, struct error *error);
