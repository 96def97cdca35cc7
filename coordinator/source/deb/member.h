// The decompressed bytes of one member of an ar archive. A compressor's checksum comes last, so
// nothing is known to be sound until the member has been read to its end.
#pragma once

#include <archive.h>
#include <zlib.h>

#include "coordinator/source/package/extract.h"

struct member {
  struct archive *outer;
  struct archive *raw; // Undoes any compression but gzip, whose CRC libarchive does not check.
  z_stream gzip;
  bool is_gzip;
  bool is_within_gzip; // Between a header and its trailer.
  bool has_ended;
  struct error damage; // The first that was found.
  uint8_t stored[PACKAGE_BLOCK_SIZE];
  uint8_t plain[PACKAGE_BLOCK_SIZE];
};

// Starts on the member whose header `outer` has just read. `filter` is libarchive's code for the
// compression that its name promises. Call member_close() even if this fails.
bool member_open(struct member *member, struct archive *outer, int filter);
// Does nothing to a zeroed member.
void member_close(struct member *member);

// The next bytes, which last until the next call. There are none at the end.
bool member_read(struct member *member, struct bytes *bytes);

// Why the last call on `archive` failed.
const char *archive_cause(struct archive *archive);
