#include "coordinator/profile/perf/header.h"

#include <sys/stat.h>
#include <unistd.h>

#define FILE_HEADER_SIZE 104
#define FEATURE_BUILD_ID 2
#define FEATURE_FOLDER 24
#define SMALLEST_ATTRIBUTE 64
// For all the tables together. Those of a thousand events on a thousand processors take less.
#define MOST_TABLE_BYTES ((uint64_t)64 << 20)

struct section_place {
  uint64_t offset;
  uint64_t size;
};

struct header_reader {
  int descriptor;
  uint64_t file_size;
  uint64_t allowance;
  struct arena *arena;
};

static struct section_place read_place(struct cursor *cursor) {
  uint64_t offset = cursor_u64(cursor);
  return (struct section_place){offset, cursor_u64(cursor)};
}

// A failed cursor if the section cannot be read whole.
static struct cursor read_section(struct header_reader *reader, struct section_place place) {
  if (add_saturating(place.offset, place.size) > reader->file_size ||
      place.size > reader->allowance)
    return (struct cursor){.failed = true};
  reader->allowance -= place.size;
  uint8_t *data = arena_array(reader->arena, place.size, 1);
  if (pread(reader->descriptor, data, place.size, (off_t)place.offset) != (ssize_t)place.size)
    return (struct cursor){.failed = true};
  return cursor_over((struct bytes){data, place.size}, "the header");
}

static bool read_events(struct header_reader *reader, struct section_place place,
                        uint64_t entry_size, struct events *events) {
  struct cursor table = read_section(reader, place);
  if (entry_size < SMALLEST_ATTRIBUTE + sizeof place)
    return false;
  while (cursor_left(&table)) {
    struct bytes attribute = cursor_bytes(&table, entry_size - sizeof place);
    struct cursor ids = read_section(reader, read_place(&table));
    if (ids.failed)
      return false;
    events_add(events, attribute, cursor_bytes(&ids, ids.size), reader->arena);
  }
  return !table.failed && events->list.count;
}

// A table of the places of the features that are present follows the records.
static struct bytes read_feature(struct header_reader *reader, uint64_t features, unsigned feature,
                                 struct perf_header *header) {
  if (!(features >> feature & 1))
    return (struct bytes){0};
  uint64_t earlier = (uint64_t)__builtin_popcountll(features & (((uint64_t)1 << feature) - 1));
  struct section_place entry = {header->data_end + earlier * sizeof entry, sizeof entry};
  struct cursor place = read_section(reader, entry);
  struct cursor content = read_section(reader, read_place(&place));
  header->is_unfinished |= place.failed || content.failed;
  return cursor_bytes(&content, content.size);
}

uint64_t time_of_clock_data(struct bytes feature) {
  const uint64_t nanoseconds_per_second = 1000000000;
  struct cursor cursor = cursor_over(feature, "clock data");
  uint32_t version = cursor_u32(&cursor);
  cursor_u32(&cursor); // Which clock the samples go by.
  return version == 1 ? cursor_u64(&cursor) / nanoseconds_per_second : 0;
}

bool perf_header_read(int descriptor, struct arena *arena, struct perf_header *header,
                      struct events *events, struct error *error) {
  struct stat status;
  if (fstat(descriptor, &status))
    return fail_errno(error, "cannot read it");
  struct header_reader reader = {descriptor, (uint64_t)status.st_size, MOST_TABLE_BYTES, arena};
  struct cursor cursor =
      read_section(&reader, (struct section_place){0, min_u64(reader.file_size, FILE_HEADER_SIZE)});
  if (!bytes_start_with(cursor_bytes(&cursor, strlen(PERF_MAGIC)), PERF_MAGIC))
    return fail(error, "it was recorded on a big-endian machine, or by a perf older than 3.4");
  *header = (struct perf_header){.data_start = PIPE_HEADER_SIZE, .data_end = reader.file_size};
  if (cursor_u64(&cursor) == PIPE_HEADER_SIZE)
    return true;

  uint64_t entry_size = cursor_u64(&cursor);
  struct section_place attributes = read_place(&cursor);
  struct section_place data = read_place(&cursor);
  read_place(&cursor);
  uint64_t features = cursor_u64(&cursor);
  if (cursor.failed || data.offset > reader.file_size ||
      !read_events(&reader, attributes, entry_size, events))
    return fail(error, "the header of this perf.data is damaged or cut short");
  header->data_start = data.offset;
  header->is_folder = features >> FEATURE_FOLDER & 1;
  // The size of the data stays zero until perf ends.
  header->is_unfinished = !data.size || data.size > reader.file_size - data.offset;
  if (header->is_unfinished)
    return true;
  header->data_end = data.offset + data.size;
  header->build_ids = read_feature(&reader, features, FEATURE_BUILD_ID, header);
  header->time = time_of_clock_data(read_feature(&reader, features, FEATURE_CLOCK_DATA, header));
  return true;
}
