// A worker's part of `bfarm inspect`: instructions as text, and a function's graph as the passes
// see it. Replies live in `arena`, and point into the input.
#pragma once

#include "common/model/listing.h"
#include "worker/ir/input.h"

bool list_instructions(struct input *input, const struct list_request *request, struct arena *arena,
                       struct list_reply *reply, struct error *error);

bool describe_graph(struct input *input, const struct graph_request *request, struct arena *arena,
                    struct graph_reply *reply, struct error *error);
