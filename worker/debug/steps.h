// A worker's side of TASK_DEBUG. common/model/debug_task.h describes the steps.
#pragma once

#include "common/model/debug_task.h"

// What is kept from one DEBUG_UPDATE to the next of the same output. NULL if nothing is.
struct debug_session;
void debug_session_close(struct debug_session **session);

// `image` is the request's, and must stay open for as long as the session does.
bool debug_step(struct debug_session **session, const struct image *image,
                const struct debug_request *request, struct arena *arena, struct debug_reply *reply,
                struct error *error);
