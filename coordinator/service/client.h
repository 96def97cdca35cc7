// A command's conversation with a service. It rides out a restart: once the service has been
// reached, a request that gets no reply is made again. Every request is safe to repeat.
#pragma once

#include <jansson.h>

#include "common/base/error.h"

struct client {
  const char *server; // The socket.
  bool reached;
  // After a failure: why, and whether the client is at fault rather than the service.
  struct error error;
  bool is_at_fault;
};

// Sends `members`, which it releases. Returns the reply, which the caller owns, or NULL.
json_t *client_ask(struct client *client, const char *command, json_t *members);
