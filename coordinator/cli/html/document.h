// Reads a report back, and checks the parts of it that the page relies on.
#pragma once

#include <jansson.h>

#include "common/base/error.h"

// NULL, with a message that names the file and the member, if it is no report that this release
// can show. The caller releases the result with json_decref().
json_t *report_load(const char *path, struct error *error);
