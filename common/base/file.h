// Files: mapped for reading, digested, and read, written and copied without stopping short.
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
// The same for a file that is open. The descriptor stays the caller's.
bool file_map_open(int descriptor, struct mapped_file *file, struct error *error);
void file_unmap(struct mapped_file *file);
// Takes the pages touched so far out of this process's memory. They come back when touched again.
void file_forget_pages(const struct mapped_file *file);
// How much of all mapped files this process has in memory. The greatest number if that is unknown.
uint64_t files_resident_bytes(void);

// Equals digest_of() the content, but reads the file, so that it does not all become resident.
bool file_digest(int descriptor, struct digest *digest, struct error *error);

bool file_write_at(int descriptor, uint64_t offset, struct bytes bytes, struct error *error);
// Fails if the file ends too soon.
bool read_exactly(int descriptor, uint64_t offset, uint8_t *data, size_t size, struct error *error);

// The kernel copies the bytes, or shares them where the file system can.
bool copy_between_files(int input, uint64_t from, uint64_t size, int output, uint64_t to,
                        struct error *error);
// The same for all of `from`, into the empty file `to`.
bool file_copy(int from, int to, struct error *error);
