// The records of a perf.data file, one at a time, in fixed memory. Compression is undone, and the
// payloads that lie outside any record's size are passed over.
#pragma once

#include <sys/types.h>

#include "common/base/cursor.h"

// Record types of perf itself. The kernel's are in <linux/perf_event.h>.
enum {
  RECORD_ATTR = 64,
  RECORD_TRACING_DATA = 66,
  RECORD_BUILD_ID = 67,
  RECORD_FINISHED_ROUND = 68,
  RECORD_AUXTRACE_INFO = 70,
  RECORD_AUXTRACE = 71,
  RECORD_FEATURE = 80,
  RECORD_COMPRESSED = 81,
  RECORD_COMPRESSED2 = 83,
};

struct perf_record {
  uint32_t type;
  uint16_t misc;
  struct bytes body; // Lasts until the next record is asked for.
};

// Bytes that have arrived and not yet been taken.
struct window {
  uint8_t *data;
  size_t start;
  size_t end;
};

enum stream_end {
  STREAM_WHOLE,
  STREAM_CUT_SHORT,
  STREAM_DAMAGED,
  STREAM_UNREADABLE,
};

// Bytes that come while perf runs. `read` waits for some, and answers as read() does.
struct byte_source {
  ssize_t (*read)(void *context, uint8_t *room, size_t size);
  void *context;
};

struct perf_stream {
  int descriptor;
  struct byte_source source; // If it is set, it stands in for the descriptor.
  uint64_t offset;           // Of the next byte to be read from the file.
  uint64_t limit;
  struct window plain;
  struct window unpacked;
  struct bytes packed; // What is left of the current compressed record.
  struct ZSTD_DCtx_s *unpacker;
  bool unpacker_has_more;
  enum stream_end end;
  int error_number; // With STREAM_UNREADABLE.
};

// Reads from `offset` to `limit`. The descriptor stays the caller's.
struct perf_stream stream_open(int descriptor, uint64_t offset, uint64_t limit,
                               struct arena *arena);
// False at the end, with `end` saying how it came.
bool stream_next(struct perf_stream *stream, struct perf_record *record);
// How far into the file the records that have been taken reach.
uint64_t stream_position(const struct perf_stream *stream);
void stream_close(struct perf_stream *stream);
