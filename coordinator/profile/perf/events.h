// The events that a recording sampled. Each has its own layout of a sample, and records say by an
// id which event they belong to.
#pragma once

#include "common/base/table.h"
#include "coordinator/profile/perf/stream.h"

struct event {
  uint64_t sample_type;
  uint64_t read_format;
  uint64_t branch_type;
  bool ids_everywhere; // Records other than samples end in a sample's identifying fields.
  bool measures_time;  // Or work done, as against faults, misses and switches.
};

struct events {
  VECTOR(struct event) list;
  struct table indices; // By id: the index in `list`, plus one.
};

// `attribute` is a struct perf_event_attr of any version; `ids` are 64 bits each.
void events_add(struct events *events, struct bytes attribute, struct bytes ids,
                struct arena *arena);

// From the newest to the oldest: from, to and flags, 64 bits each.
#define BRANCH_ENTRY_SIZE 24

struct sample {
  const struct event *event;
  uint64_t address;
  uint64_t time; // Zero if there is none.
  uint32_t process;
  struct bytes branches;
};

// False if it is too short for its event's layout, or there is no event.
bool sample_parse(const struct events *events, struct bytes body, struct sample *sample);
// The time of a kernel record that is no sample, or zero.
uint64_t record_time(const struct events *events, struct bytes body);

// Whether its branch stacks hold all taken branches, and not only calls or a call stack.
bool records_all_branches(const struct event *event);
