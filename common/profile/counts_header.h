// The start of a counts file. This header is freestanding, so that the counting runtime can use it.
//
//   0                  struct counts_header
//                      the original's build-id, its path, and the compressed description
//   front_size         zeros
//   counters_offset    counter_count little-endian 64-bit counters
//   file_size
//
// The first `front_size` bytes are embedded in the instrumented image. The runtime copies them to a
// new file, and reuses a file only if it has `file_size` bytes and starts with the same header.
#pragma once

#include <stdint.h>

#define COUNTS_MAGIC "BFARMCNT"
#define COUNTS_VERSION 2
// The largest page of any supported machine, so that the counters can be mapped alone.
#define COUNTERS_ALIGNMENT 65536

struct counts_header {
  char magic[8];
  uint32_t version;
  uint32_t machine;     // EM_
  uint64_t identity[2]; // Of the instrumented build: a digest of the front, with this field zero.
  uint64_t front_size;
  uint64_t counters_offset;
  uint64_t counter_count;
  uint64_t file_size; // A multiple of COUNTERS_ALIGNMENT.
  uint64_t original_digest[2];
  uint32_t build_id_size;
  uint32_t path_size;
  uint32_t packed_size;
  uint32_t description_size;
};
