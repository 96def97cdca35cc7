// Diverts execve(). The kernel looks up a script's interpreter and a program's loader by itself,
// so those are resolved here too.
#pragma once

#include "coordinator/trial/divert/routes.h"

// Settles the call, which names `path` from `folder`.
bool divert_program(const struct stop *stop, const struct call *call, int folder, const char *path);
