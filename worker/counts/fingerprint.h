// Hashes of functions and blocks that survive a move to other addresses, and so a new build.
#pragma once

#include "common/profile/outline.h"
#include "worker/ir/function.h"

// Sets everything but the edges. Its blocks are the function's own, under the same indices, up to
// the first action block.
void outline_function(const struct function *function, struct outline *outline);

// TASK_OUTLINE. The input is that of the request's image.
bool outline_functions(struct input *input, const struct outline_request *request,
                       struct arena *arena, struct outline_reply *reply, struct error *error);
