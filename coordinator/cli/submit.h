// What `bfarm submit` was asked to do.
#pragma once

#include "coordinator/store/part.h"

struct submit_options {
  const char *manifest;
  bool retrain;
  bool quiet;
  // For a batch of its own.
  uint64_t jobs;
  uint64_t megabytes;
  const char *launcher;
  struct part part;
  // For a service.
  const char *server;
  bool detach;
  bool json;
};

// remote.c. Returns the exit status.
int submit_to_server(const struct submit_options *asked);
