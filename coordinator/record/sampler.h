// Runs `perf record` on the whole machine, with its output in a pipe. So nothing goes to the disk,
// and each mapping is heard of while its process may still be there.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"
#include "coordinator/profile/perf/stream.h"

struct sampling {
  uint64_t seconds;
  uint64_t frequency;
  const char *event;
  bool wants_branches;
  // Needs perf and Linux 5.12: mappings come with their build-ids, and perf can be asked to hand
  // over what it has. It otherwise waits until a buffer is half full.
  bool is_prompt;
  // Called many times a second, between reads.
  void (*tick)(void *context);
  void *context;
};

enum {
  COMPLAINT_SIZE = 800,
};

struct sampler {
  const struct sampling *sampling;
  pid_t perf;
  int output;
  int control;
  int log;
  uint64_t ticked_at;
  bool has_ended; // Its output has.
  // Once it has been stopped:
  int status;                     // As waitpid() gives it.
  char complaint[COMPLAINT_SIZE]; // The start of what it printed, on one line.
};

// Fails if perf cannot be run at all. What perf itself objects to shows only in sampler_stop().
bool sampler_start(struct sampler *sampler, const struct sampling *sampling, struct error *error);
// It ends when the time is up.
struct byte_source sampler_source(struct sampler *sampler);
// Waits for perf, and ends it first if its output was not read to the end.
void sampler_stop(struct sampler *sampler);
