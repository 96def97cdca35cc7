// A worker process: it answers requests on standard input and output until the input ends.
#pragma once

#include "common/wire/tasks.h"

// Answers one request. `arena` is released once the reply, which is in it, has been sent.
typedef bool task_handler(void *context, enum task_kind kind, struct bytes request,
                          struct arena *arena, struct buffer *reply, struct error *error);

// Returns the exit status.
int serve_tasks(task_handler *handler, void *context);
