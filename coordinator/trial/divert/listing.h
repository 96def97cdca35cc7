// Diverts getdents64(). A folder that both the root and the layer have is opened as the root's, so
// the names that only the layer has are given out first, before the kernel starts on the rest.
#pragma once

#include "coordinator/trial/divert/routes.h"

// Settles the call.
bool divert_listing(const struct stop *stop);
