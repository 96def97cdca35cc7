#include "coordinator/profile/perf/stream.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

// A record's size is 16 bits, so a window always has room for one more.
#define WINDOW_SIZE ((size_t)256 << 10)
#define RECORD_HEADER_SIZE 8

struct perf_stream stream_open(int descriptor, uint64_t offset, uint64_t limit,
                               struct arena *arena) {
  return (struct perf_stream){
      .descriptor = descriptor,
      .offset = offset,
      .limit = limit,
      .plain.data = arena_array(arena, WINDOW_SIZE, 1),
      .unpacked.data = arena_array(arena, WINDOW_SIZE, 1),
  };
}

void stream_close(struct perf_stream *stream) {
  ZSTD_freeDCtx(stream->unpacker);
}

static size_t window_size(const struct window *window) {
  return window->end - window->start;
}

uint64_t stream_position(const struct perf_stream *stream) {
  return stream->offset - window_size(&stream->plain);
}

static void make_room(struct window *window) {
  memmove(window->data, window->data + window->start, window_size(window));
  *window = (struct window){window->data, 0, window_size(window)};
}

static bool stop(struct perf_stream *stream, enum stream_end end) {
  if (stream->end == STREAM_WHOLE)
    stream->end = end;
  return false;
}

static bool take_record(struct perf_stream *stream, struct window *window,
                        struct perf_record *record) {
  struct cursor cursor =
      cursor_over((struct bytes){window->data + window->start, window_size(window)}, "record");
  record->type = cursor_u32(&cursor);
  record->misc = cursor_u16(&cursor);
  uint16_t size = cursor_u16(&cursor);
  if (cursor.failed)
    return false;
  if (size < RECORD_HEADER_SIZE)
    return stop(stream, STREAM_DAMAGED);
  record->body = cursor_bytes(&cursor, size - RECORD_HEADER_SIZE);
  if (cursor.failed)
    return false;
  window->start += size;
  return true;
}

static bool read_more(struct perf_stream *stream) {
  struct window *window = &stream->plain;
  make_room(window);
  size_t wanted = min_u64(WINDOW_SIZE - window->end, stream->limit - stream->offset);
  uint8_t *room = window->data + window->end;
  ssize_t got = TEMP_FAILURE_RETRY(
      stream->source.read ? stream->source.read(stream->source.context, room, wanted)
                          : pread(stream->descriptor, room, wanted, (off_t)stream->offset));
  if (got < 0) {
    stream->error_number = errno;
    return stop(stream, STREAM_UNREADABLE);
  }
  if (!got)
    return stop(stream,
                window->end || window_size(&stream->unpacked) ? STREAM_CUT_SHORT : STREAM_WHOLE);
  window->end += (size_t)got;
  stream->offset += (uint64_t)got;
  return true;
}

// All compressed records are parts of one zstd stream, which is never closed, and which they cut
// with no regard for the records inside.
static void unpack_more(struct perf_stream *stream) {
  if (!stream->unpacker)
    stream->unpacker = ZSTD_createDCtx();
  make_room(&stream->unpacked);
  ZSTD_inBuffer in = {stream->packed.data, stream->packed.size, 0};
  ZSTD_outBuffer out = {stream->unpacked.data, WINDOW_SIZE, stream->unpacked.end};
  if (!stream->unpacker || ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &out, &in))) {
    stop(stream, STREAM_DAMAGED);
    return;
  }
  stream->unpacked.end = out.pos;
  stream->unpacker_has_more = out.pos == out.size;
  stream->packed = (struct bytes){stream->packed.data + in.pos, in.size - in.pos};
}

static void skip_payload(struct perf_stream *stream, uint64_t size) {
  size_t held = min_u64(size, window_size(&stream->plain));
  stream->plain.start += held;
  if (size - held > stream->limit - stream->offset)
    stop(stream, STREAM_CUT_SHORT);
  else
    stream->offset += size - held;
}

// False if the record is only a wrapping for others.
static bool open_record(struct perf_stream *stream, const struct perf_record *record) {
  struct cursor body = cursor_over(record->body, "record");
  switch (record->type) {
  case RECORD_COMPRESSED:
    stream->packed = record->body;
    return false;
  case RECORD_COMPRESSED2:
    stream->packed = cursor_bytes(&body, cursor_u64(&body));
    return body.failed && stop(stream, STREAM_DAMAGED);
  case RECORD_AUXTRACE:
    skip_payload(stream, cursor_u64(&body));
    return true;
  case RECORD_TRACING_DATA:
    skip_payload(stream, align_up(cursor_u32(&body), sizeof(uint64_t)));
    return true;
  default:
    return true;
  }
}

bool stream_next(struct perf_stream *stream, struct perf_record *record) {
  while (stream->end == STREAM_WHOLE) {
    if (stream->unpacker && take_record(stream, &stream->unpacked, record))
      return true;
    if (stream->packed.size || stream->unpacker_has_more)
      unpack_more(stream);
    else if (!take_record(stream, &stream->plain, record)) {
      if (!read_more(stream))
        return false;
    } else if (open_record(stream, record))
      return true;
  }
  return false;
}
