#include "coordinator/profile/perf/events.h"

#include <linux/perf_event.h>

// Offsets in struct perf_event_attr, and flags that older kernel headers lack.
#define ATTRIBUTE_SAMPLE_TYPE 24
#define ATTRIBUTE_BRANCH_TYPE 72
#define FLAG_SAMPLE_ID_ALL ((uint64_t)1 << 18)
#define FORMAT_LOST ((uint64_t)1 << 4)
#define BRANCH_HARDWARE_INDEX ((uint64_t)1 << 17)

#define WORD sizeof(uint64_t)

static bool measures_time(uint32_t type, uint64_t config) {
  // On machines with two kinds of core, the upper half names the PMU.
  uint32_t which = (uint32_t)config;
  switch (type) {
  case PERF_TYPE_HARDWARE:
    return which == PERF_COUNT_HW_CPU_CYCLES || which == PERF_COUNT_HW_INSTRUCTIONS ||
           which == PERF_COUNT_HW_BRANCH_INSTRUCTIONS || which == PERF_COUNT_HW_BUS_CYCLES ||
           which == PERF_COUNT_HW_REF_CPU_CYCLES;
  case PERF_TYPE_SOFTWARE:
    return which == PERF_COUNT_SW_CPU_CLOCK || which == PERF_COUNT_SW_TASK_CLOCK;
  case PERF_TYPE_TRACEPOINT:
  case PERF_TYPE_HW_CACHE:
  case PERF_TYPE_BREAKPOINT:
    return false;
  default: // A raw event, whose meaning only its processor knows.
    return true;
  }
}

void events_add(struct events *events, struct bytes attribute, struct bytes ids,
                struct arena *arena) {
  struct cursor cursor = cursor_over(attribute, "attribute");
  uint32_t type = cursor_u32(&cursor);
  cursor_u32(&cursor);
  struct event event = {.measures_time = measures_time(type, cursor_u64(&cursor))};
  cursor_seek(&cursor, ATTRIBUTE_SAMPLE_TYPE);
  event.sample_type = cursor_u64(&cursor);
  event.read_format = cursor_u64(&cursor);
  event.ids_everywhere = cursor_u64(&cursor) & FLAG_SAMPLE_ID_ALL;
  cursor_seek(&cursor, ATTRIBUTE_BRANCH_TYPE);
  event.branch_type = cursor_u64(&cursor);

  for (cursor = cursor_over(ids, "ids"); cursor_left(&cursor) >= WORD;) {
    uint64_t *place = table_put(&events->indices, (struct table_key){cursor_u64(&cursor), 0});
    *place = *place ? *place : events->list.count + 1;
  }
  vector_push(arena, &events->list, event);
}

bool records_all_branches(const struct event *event) {
  uint64_t kinds =
      event->branch_type &
      (PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
       PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL);
  if (event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
    return false;
  return event->branch_type & PERF_SAMPLE_BRANCH_ANY || !kinds;
}

// The size of those of `fields` that `present` has, at one word each.
static size_t size_of_fields(uint64_t present, uint64_t fields) {
  return WORD * (size_t)__builtin_popcountll(present & fields);
}

static uint64_t word_at(struct bytes body, uint64_t offset) {
  struct cursor cursor = cursor_over(body, "record");
  cursor_seek(&cursor, offset);
  return cursor_u64(&cursor);
}

// Records that perf makes up have an id of zero, and the layout of the first event.
static const struct event *event_with_id(const struct events *events, uint64_t id) {
  uint64_t place = table_get(&events->indices, (struct table_key){id, 0});
  return &events->list.items[place ? place - 1 : 0];
}

// perf sees to it that the id lies at the same place for all events.
static const struct event *event_of_sample(const struct events *events, struct bytes body) {
  uint64_t type = events->list.items[0].sample_type;
  if (events->list.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
    return &events->list.items[0];
  uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
  size_t offset = type & PERF_SAMPLE_IDENTIFIER ? 0 : size_of_fields(type, before);
  return event_with_id(events, word_at(body, offset));
}

uint64_t record_time(const struct events *events, struct bytes body) {
  if (!events->list.count || !events->list.items[0].ids_everywhere)
    return 0;
  const struct event *event = &events->list.items[0];
  uint64_t from_id = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
  if (event->sample_type & PERF_SAMPLE_IDENTIFIER)
    event = event_with_id(events, word_at(body, body.size - WORD));
  else if (event->sample_type & PERF_SAMPLE_ID)
    event = event_with_id(events,
                          word_at(body, body.size - size_of_fields(event->sample_type, from_id)));
  if (!(event->sample_type & PERF_SAMPLE_TIME))
    return 0;
  uint64_t from_time = PERF_SAMPLE_TIME | from_id | PERF_SAMPLE_IDENTIFIER;
  return word_at(body, body.size - size_of_fields(event->sample_type, from_time));
}

static void skip_counter_values(struct cursor *cursor, uint64_t format) {
  uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
  cursor_bytes(cursor, size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING));
  size_t each = WORD + size_of_fields(format, PERF_FORMAT_ID | FORMAT_LOST);
  cursor_bytes(cursor, multiply_saturating(members, each));
}

// The fields do not come in the order of their bits.
static struct bytes find_branches(struct cursor *cursor, const struct event *event) {
  uint64_t type = event->sample_type;
  cursor_bytes(cursor,
               size_of_fields(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                        PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD));
  if (type & PERF_SAMPLE_READ)
    skip_counter_values(cursor, event->read_format);
  if (type & PERF_SAMPLE_CALLCHAIN)
    cursor_bytes(cursor, multiply_saturating(cursor_u64(cursor), WORD));
  if (type & PERF_SAMPLE_RAW)
    cursor_bytes(cursor, cursor_u32(cursor));
  uint64_t count = cursor_u64(cursor);
  if (event->branch_type & BRANCH_HARDWARE_INDEX)
    cursor_u64(cursor);
  return cursor_bytes(cursor, multiply_saturating(count, BRANCH_ENTRY_SIZE));
}

bool sample_parse(const struct events *events, struct bytes body, struct sample *sample) {
  if (!events->list.count)
    return false;
  *sample = (struct sample){.event = event_of_sample(events, body)};
  uint64_t type = sample->event->sample_type;
  struct cursor cursor = cursor_over(body, "sample");
  if (type & PERF_SAMPLE_IDENTIFIER)
    cursor_u64(&cursor);
  if (type & PERF_SAMPLE_IP)
    sample->address = cursor_u64(&cursor);
  if (type & PERF_SAMPLE_TID)
    sample->process = (uint32_t)cursor_u64(&cursor);
  if (type & PERF_SAMPLE_TIME)
    sample->time = cursor_u64(&cursor);
  if (type & PERF_SAMPLE_BRANCH_STACK)
    sample->branches = find_branches(&cursor, sample->event);
  return !cursor.failed;
}
