// The commands. Each gets its own name as argv[0], and returns the exit status.
#pragma once

#include "common/base/arena.h"

int init_main(int argc, char **argv);
int submit_main(int argc, char **argv);
int merge_reports_main(int argc, char **argv);
int rollback_main(int argc, char **argv);
int profile_main(int argc, char **argv);
int profile_record_main(int argc, char **argv);
int profile_fold_main(int argc, char **argv);
int inspect_main(int argc, char **argv);
int report_main(int argc, char **argv);
int serve_main(int argc, char **argv);
// Where that listens unless it is told otherwise. NULL without a home.
const char *default_socket(struct arena *arena);

// remote.c
int status_main(int argc, char **argv);
int wait_main(int argc, char **argv);
int logs_main(int argc, char **argv);
int cancel_main(int argc, char **argv);
int metrics_main(int argc, char **argv);
