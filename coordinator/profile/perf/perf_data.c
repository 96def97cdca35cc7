#include "coordinator/profile/perf/perf_data.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "coordinator/profile/perf/header.h"
#include "coordinator/profile/perf/timeline.h"

// Flags that older kernel headers lack.
#define MISC_MAPPING_HAS_BUILD_ID (1U << 14)
#define MISC_BUILD_ID_HAS_SIZE (1U << 15)

#define BUILD_ID_FIELD_SIZE 24
#define MOST_THREAD_FILES 1024

struct reader {
  struct arena arena;
  struct profile *profile;
  const struct mapping_watcher *watcher; // Or NULL.
  struct events events;
  struct timeline timeline;
  uint64_t time; // Of the last record that had one.
  uint64_t timed_samples;
  uint64_t bad_samples;
  uint64_t lost_records;
  bool has_rounds;
  bool has_partial_branches;
  const char *hardware_trace;
};

bool is_perf_data(struct bytes start) {
  return bytes_start_with(start, PERF_MAGIC) || bytes_start_with(start, "2ELIFREP") ||
         bytes_start_with(start, "PERFFILE");
}

static unsigned mode_of(const struct perf_record *record) {
  return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static bool is_in_user_space(const struct perf_record *record) {
  return mode_of(record) == PERF_RECORD_MISC_USER ||
         mode_of(record) == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

static void read_sample(struct reader *reader, const struct perf_record *record) {
  struct sample sample;
  if (!sample_parse(&reader->events, record->body, &sample)) {
    reader->bad_samples++;
    return;
  }
  reader->time = sample.time;
  reader->profile->samples++;
  reader->profile->branches += sample.branches.size / BRANCH_ENTRY_SIZE;
  reader->timed_samples += sample.event->measures_time;
  if (sample.branches.size && !records_all_branches(sample.event)) {
    reader->has_partial_branches = true;
    sample.branches = (struct bytes){0};
  }
  timeline_add_sample(&reader->timeline, &sample, is_in_user_space(record));
}

static void add_change(struct reader *reader, const struct perf_record *record,
                       struct change change) {
  reader->time = change.time = record_time(&reader->events, record->body);
  timeline_add_change(&reader->timeline, change);
}

static void read_identity(struct cursor cursor, const struct perf_record *record,
                          struct announced_mapping *mapping) {
  uint32_t first = cursor_u32(&cursor);
  if (record->misc & MISC_MAPPING_HAS_BUILD_ID) {
    mapping->build_id = cursor_bytes(&cursor, (uint8_t)first);
    return;
  }
  mapping->device = makedev(first, cursor_u32(&cursor));
  mapping->inode = cursor_u64(&cursor);
  mapping->generation = cursor_u64(&cursor);
}

static uint32_t file_of(struct reader *reader, const struct announced_mapping *mapping) {
  struct sampled_files *files = &reader->timeline.files;
  return reader->watcher ? reader->watcher->file_of(reader->watcher->context, mapping, files)
                         : sampled_file_index(files, mapping->path, mapping->build_id);
}

static void read_mapping(struct reader *reader, const struct perf_record *record) {
  struct cursor cursor = cursor_over(record->body, "mapping");
  struct change change = {.kind = CHANGE_MAP, .process = (uint32_t)cursor_u64(&cursor)};
  change.mapping.start = cursor_u64(&cursor);
  change.mapping.end = add_saturating(change.mapping.start, cursor_u64(&cursor));
  change.mapping.offset = cursor_u64(&cursor);
  struct announced_mapping announced = {change.process, change.mapping.start, change.mapping.end,
                                        .is_listed = !record_time(&reader->events, record->body)};
  if (record->type == PERF_RECORD_MMAP2) {
    read_identity(cursor_take(&cursor, BUILD_ID_FIELD_SIZE), record, &announced);
    cursor_u64(&cursor); // Protection and flags.
  }
  announced.path = cursor_text(&cursor);
  if (cursor.failed || !is_in_user_space(record))
    return;
  bool is_code =
      !(record->misc & PERF_RECORD_MISC_MMAP_DATA) && strcmp(announced.path, "//anon") != 0;
  change.mapping.file = is_code ? file_of(reader, &announced) : NO_INDEX;
  add_change(reader, record, change);
}

static void read_task(struct reader *reader, const struct perf_record *record) {
  struct cursor cursor = cursor_over(record->body, "task");
  struct change change = {.process = cursor_u32(&cursor)};
  uint32_t parent = cursor_u32(&cursor);
  uint32_t thread = cursor_u32(&cursor);
  if (cursor.failed)
    return;
  if (record->type == PERF_RECORD_EXIT) {
    change.kind = CHANGE_EXIT;
    change.other = thread;
  } else if (record->type == PERF_RECORD_FORK) {
    change.kind = CHANGE_FORK;
    change.other = thread == change.process ? parent : change.process;
  } else {
    change.kind = CHANGE_EXEC;
  }
  // perf makes up forks for the processes that it finds running, and lists their mappings itself.
  if (change.kind == CHANGE_FORK && thread == change.process &&
      record->misc & PERF_RECORD_MISC_COMM_EXEC)
    return;
  add_change(reader, record, change);
}

static void read_build_id(struct reader *reader, const struct perf_record *record) {
  struct cursor cursor = cursor_over(record->body, "build-id");
  cursor_u32(&cursor);
  struct bytes id = cursor_bytes(&cursor, PERF_BUILD_ID_SIZE);
  uint8_t size = (uint8_t)cursor_u32(&cursor);
  const char *path = cursor_text(&cursor);
  if (cursor.failed || !id.data || !is_in_user_space(record))
    return;
  if (record->misc & MISC_BUILD_ID_HAS_SIZE)
    id.size = min_u64(size, id.size);
  else
    while (id.size && !load_le(id.data + id.size - sizeof(uint32_t), sizeof(uint32_t)))
      id.size -= sizeof(uint32_t);
  sampled_files_list_id(&reader->timeline.files, path, id);
}

static void read_attribute(struct reader *reader, const struct perf_record *record) {
  struct cursor cursor = cursor_over(record->body, "attribute");
  uint64_t size = cursor_u64(&cursor) >> 32;
  cursor_seek(&cursor, 0);
  struct bytes attribute = cursor_bytes(&cursor, size);
  struct bytes ids = cursor_bytes(&cursor, cursor_left(&cursor));
  if (!cursor.failed)
    events_add(&reader->events, attribute, ids, &reader->arena);
}

static void read_feature(struct reader *reader, const struct perf_record *record) {
  struct cursor cursor = cursor_over(record->body, "feature");
  if (cursor_u64(&cursor) == FEATURE_CLOCK_DATA)
    reader->profile->time = time_of_clock_data(cursor_bytes(&cursor, cursor_left(&cursor)));
}

static void read_loss(struct reader *reader, const struct perf_record *record) {
  struct cursor cursor = cursor_over(record->body, "loss");
  cursor_u64(&cursor); // The event.
  reader->lost_records = add_saturating(reader->lost_records, cursor_u64(&cursor));
}

static const char *trace_name(const struct perf_record *record) {
  static const char *const names[] = {"hardware", "Intel PT",   "Intel BTS",    "CoreSight ETM",
                                      "Arm SPE",  "s390 CPUMF", "HiSilicon PTT"};
  struct cursor cursor = cursor_over(record->body, "trace");
  uint32_t kind = cursor_u32(&cursor);
  return names[kind < COUNT_OF(names) ? kind : 0];
}

static void read_record(struct reader *reader, const struct perf_record *record) {
  switch (record->type) {
  case PERF_RECORD_SAMPLE:
    read_sample(reader, record);
    break;
  case PERF_RECORD_MMAP:
  case PERF_RECORD_MMAP2:
    read_mapping(reader, record);
    break;
  case PERF_RECORD_COMM:
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
      read_task(reader, record);
    break;
  case PERF_RECORD_FORK:
  case PERF_RECORD_EXIT:
    read_task(reader, record);
    break;
  case PERF_RECORD_LOST:
    read_loss(reader, record);
    break;
  case RECORD_ATTR:
    read_attribute(reader, record);
    break;
  case RECORD_BUILD_ID:
    read_build_id(reader, record);
    break;
  case RECORD_FEATURE:
    read_feature(reader, record);
    break;
  case RECORD_FINISHED_ROUND:
    if (reader->has_rounds)
      timeline_end_round(&reader->timeline);
    break;
  case RECORD_AUXTRACE_INFO:
    reader->hardware_trace = trace_name(record);
    break;
  default:
    break;
  }
}

static void read_build_id_table(struct reader *reader, struct bytes table) {
  struct cursor cursor = cursor_over(table, "build-ids");
  while (cursor_left(&cursor)) {
    struct perf_record record = {.type = cursor_u32(&cursor)};
    record.misc = cursor_u16(&cursor);
    record.body = cursor_bytes(&cursor, (uint64_t)cursor_u16(&cursor) - sizeof(uint64_t));
    read_build_id(reader, &record);
  }
}

struct data_file {
  struct perf_stream stream;
  uint64_t time; // How far it has been read. UINT64_MAX once it has ended.
};
typedef VECTOR(struct data_file) data_file_vector;

// With `--threads`, each thread of perf writes DATA.N, and there are no rounds. To keep them in
// step, the file that is furthest behind is read next, a stretch at a time.
static void read_files(struct reader *reader, data_file_vector *files) {
  enum {
    STRETCH = 256
  };
  reader->has_rounds = files->count == 1;
  for (;;) {
    struct data_file *next = files->items;
    vector_each (file, files)
      if (file->time < next->time)
        next = file;
    if (next->time == UINT64_MAX)
      return;
    reader->time = next->time;
    struct perf_record record;
    size_t taken = 0;
    for (; taken < STRETCH && stream_next(&next->stream, &record); taken++)
      read_record(reader, &record);
    next->time = taken < STRETCH ? UINT64_MAX : min_u64(reader->time, UINT64_MAX - 1);
  }
}

static void open_thread_files(const char *path, struct arena *arena, data_file_vector *files) {
  for (int i = 0; i < MOST_THREAD_FILES; i++) {
    int descriptor = open(arena_format(arena, "%s.%d", path, i), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
      return;
    struct stat status = {0};
    fstat(descriptor, &status);
    vector_push(arena, files,
                (struct data_file){stream_open(descriptor, 0, (uint64_t)status.st_size, arena), 0});
  }
}

static bool check_ends(struct reader *reader, const data_file_vector *files, bool is_unfinished,
                       struct error *error) {
  vector_each (file, files) {
    const struct perf_stream *stream = &file->stream;
    if (stream->end == STREAM_UNREADABLE)
      return fail(error, "cannot read it: %s", strerror(stream->error_number));
    is_unfinished |= stream->end == STREAM_CUT_SHORT;
    reader->profile->is_partial |= is_unfinished || stream->end == STREAM_DAMAGED;
    if (stream->end == STREAM_DAMAGED && !is_unfinished)
      profile_warn(reader->profile,
                   "it is damaged near byte %" PRIu64 "; using the %" PRIu64 " samples before that",
                   stream_position(stream), reader->profile->samples);
  }
  if (is_unfinished)
    profile_warn(reader->profile,
                 "it is truncated, as when perf is killed; using the %" PRIu64 " samples in it",
                 reader->profile->samples);
  return true;
}

static void warn_of_content(const struct reader *reader) {
  struct profile *profile = reader->profile;
  if (reader->hardware_trace && !profile->branches)
    profile_warn(profile,
                 "its %s trace is not decoded; turn it into branch records first, with "
                 "`perf inject --itrace=i100usle --strip`",
                 reader->hardware_trace);
  if (reader->has_partial_branches)
    profile_warn(profile, "its branch records hold only call stacks or some kinds of branch, so "
                          "they count as plain samples; record with `-j any,u`");
  if (reader->bad_samples)
    profile_warn(profile, "%" PRIu64 " damaged samples were left out", reader->bad_samples);
  if (profile->samples && !reader->timed_samples)
    profile_warn(profile, "none of its events measures time; record `cycles` or `cpu-clock`");
}

static bool read_recording(struct reader *reader, const char *path, int descriptor,
                           struct error *error) {
  struct perf_header header;
  if (!perf_header_read(descriptor, &reader->arena, &header, &reader->events, error))
    return false;
  reader->profile->time = header.time;
  data_file_vector files = {0};
  struct perf_stream first =
      stream_open(descriptor, header.data_start, header.data_end, &reader->arena);
  vector_push(&reader->arena, &files, (struct data_file){first, 0});
  if (header.is_folder)
    open_thread_files(path, &reader->arena, &files);

  read_files(reader, &files);
  read_build_id_table(reader, header.build_ids);
  timeline_finish(&reader->timeline);
  sampled_files_finish(&reader->timeline.files, !reader->timed_samples, reader->profile);
  bool readable = check_ends(reader, &files, header.is_unfinished, error);
  warn_of_content(reader);

  vector_each (file, &files) {
    stream_close(&file->stream);
    if (file->stream.descriptor != descriptor)
      close(file->stream.descriptor);
  }
  return readable;
}

bool perf_data_read(const char *path, int descriptor, struct profile *profile,
                    struct error *error) {
  struct reader reader = {.profile = profile};
  bool readable = read_recording(&reader, path, descriptor, error);
  table_free(&reader.events.indices);
  arena_release(&reader.arena);
  return readable;
}

static bool read_pipe_header(struct byte_source source) {
  uint8_t header[PIPE_HEADER_SIZE];
  for (size_t size = 0; size < sizeof header;) {
    ssize_t got = source.read(source.context, header + size, sizeof header - size);
    if (got <= 0)
      return false;
    size += (size_t)got;
  }
  return bytes_start_with((struct bytes){header, sizeof header}, PERF_MAGIC) &&
         load_le(header + strlen(PERF_MAGIC), sizeof(uint64_t)) == PIPE_HEADER_SIZE;
}

bool perf_data_follow(struct byte_source source, const struct mapping_watcher *watcher,
                      struct profile *profile, struct error *error) {
  if (!read_pipe_header(source))
    return fail(error, "it is no recording");
  struct reader reader = {.profile = profile, .watcher = watcher};
  struct data_file pipe = {stream_open(-1, PIPE_HEADER_SIZE, UINT64_MAX, &reader.arena), 0};
  pipe.stream.source = source;
  read_files(&reader, &(data_file_vector){&pipe, 1, 0});
  timeline_finish(&reader.timeline);
  watcher->finish(watcher->context, &reader.timeline.files);
  sampled_files_finish(&reader.timeline.files, !reader.timed_samples, profile);
  warn_of_content(&reader);
  if (reader.lost_records)
    profile_warn(profile, "%" PRIu64 " records were lost, as they came too fast; lower --frequency",
                 reader.lost_records);
  stream_close(&pipe.stream);
  table_free(&reader.events.indices);
  arena_release(&reader.arena);
  return pipe.stream.end == STREAM_WHOLE || fail(error, "it is damaged or cut short");
}
