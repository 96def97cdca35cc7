// A command's conversation with a service. It rides out a restart: once the service has been
// reached, a request that gets no reply is made again. Every request is safe to repeat.
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/base/arena.h"

enum {
  EXIT_NO_SERVICE = 3, // It cannot be reached, or cannot use its queue.
};

struct client {
  const char *server; // The socket. NULL stands for $BFARM_SERVER, or else the default.
  struct arena arena;
  bool reached;
  int status; // The exit status that the last failure calls for.
};

// Sends `members`, which it releases. Returns the reply, or NULL after printing why not.
json_t *client_ask(struct client *client, const char *command, json_t *members);
