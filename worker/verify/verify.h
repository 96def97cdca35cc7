// TASK_VERIFY: holds the copies in a written output to their originals.
#pragma once

#include "common/model/verdict.h"

// The two files of the latest request, kept open for the next shard. It starts as NULL.
struct verifier;

// Appends a failure for each function that is rejected.
bool verify_functions(struct verifier **verifier, const struct verify_request *request,
                      struct arena *arena, struct verify_reply *reply, struct error *error);
void verifier_close(struct verifier **verifier);
