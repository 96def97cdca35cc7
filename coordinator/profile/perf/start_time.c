#include "coordinator/profile/perf/start_time.h"

#include "coordinator/profile/perf/header.h"
#include "coordinator/profile/perf/stream.h"

// In pipe mode, the features follow the events, before any record of the kernel's.
static uint64_t time_in_stream(struct perf_stream *stream) {
  for (struct perf_record record; stream_next(stream, &record) && record.type >= RECORD_ATTR;) {
    struct cursor cursor = cursor_over(record.body, "feature");
    if (record.type == RECORD_FEATURE && cursor_u64(&cursor) == FEATURE_CLOCK_DATA)
      return time_of_clock_data(cursor_bytes(&cursor, cursor_left(&cursor)));
  }
  return 0;
}

uint64_t perf_start_time(int descriptor) {
  struct arena arena = {0};
  struct perf_header header = {0};
  struct events events = {0};
  struct error ignored;
  if (perf_header_read(descriptor, &arena, &header, &events, &ignored) && !events.list.count) {
    struct perf_stream stream = stream_open(descriptor, header.data_start, header.data_end, &arena);
    header.time = time_in_stream(&stream);
    stream_close(&stream);
  }
  table_free(&events.indices);
  arena_release(&arena);
  return header.time;
}
