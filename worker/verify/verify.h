// TASK_VERIFY: holds the copies in a written output to their originals.
#pragma once

#include "common/model/verdict.h"

// The two files of the latest request, kept open for the next shard. It starts as NULL.
struct verifier;

bool answer_verify(struct verifier **verifier, struct bytes request, struct arena *arena,
                   struct buffer *reply, struct error *error);
void verifier_close(struct verifier **verifier);
