// The service and its clients, as commands. Each gets its own name as argv[0], and returns the
// exit status. docs/service.md describes them.
#pragma once

#include <stdbool.h>

int serve_main(int argc, char **argv);
int status_main(int argc, char **argv);
int wait_main(int argc, char **argv);
int logs_main(int argc, char **argv);
int cancel_main(int argc, char **argv);
int metrics_main(int argc, char **argv);

// `bfarm submit --server`.
struct remote_submission {
  const char *server;
  const char *manifest;
  bool retrain;
  bool detach;
  bool json;
  bool quiet;
};
int submit_to_server(const struct remote_submission *submission);
