// The service: runs manifests from a durable queue, and answers requests at a Unix socket.
// docs/service.md says how it behaves.
#pragma once

#include "coordinator/pool/pool.h"

typedef void message_printer(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct service_settings {
  const char *state; // The folder of the queue.
  const char *socket;
  const char *group;        // May use the socket too. Or NULL.
  const char *metrics_file; // Or NULL.
  struct pool_settings pool;
  uint64_t concurrency; // Jobs at a time.
  uint64_t job_memory;  // In bytes, for each of them.
  uint64_t kept_jobs;
  // These get the service's own messages, from any thread. Those of jobs go to their logs.
  message_printer *note;
  message_printer *complain;
};

// Serves until SIGTERM, SIGINT or SIGHUP, and then stops in good order, unless a second one comes.
// Fails only if it cannot start. SIGPIPE must be ignored.
bool service_run(const struct service_settings *settings, struct error *error);
