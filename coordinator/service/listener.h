// Accepts connections, and gives each a thread, until the service stops. Slow clients are
// dropped, so that they cannot keep others out.
#pragma once

#include "coordinator/service/service.h"

struct listener {
  int socket;
  int wake; // An eventfd, written after `stopping` is set and whenever a connection ends.
  const char *metrics_file; // Kept up to date, unless it is NULL.
};

// Returns once every connection has ended.
void listener_run(const struct listener *listener, struct service *service);
