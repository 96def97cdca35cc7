// TASK_DEBUG: makes all that an output and its debug file say of code cover the copies.
// docs/debugging.md says how.
#pragma once

#include "common/model/debug_task.h"

// `image` is the request's. Fills the zeroed reply, in `arena`. Fails only on a mishap with a file.
bool debug_answer(const struct image *image, const struct debug_request *request,
                  struct arena *arena, struct debug_reply *reply, struct error *error);
