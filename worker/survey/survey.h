// The two tasks that look at a whole image. Replies are built in `arena`.
#pragma once

#include "worker/ir/input.h"

// Lists the functions, and the references to them from headers, symbols and relocations.
bool survey_image(struct input *input, struct arena *arena, struct survey_reply *reply,
                  struct error *error);

// Finds the references from a stretch of code, and with the first stretch those from plain data.
bool scan_code(struct input *input, const struct scan_request *request, struct arena *arena,
               struct scan_reply *reply, struct error *error);
