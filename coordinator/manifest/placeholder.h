// What `bfarm init` puts in "train" when it is given no command.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

#define PLACEHOLDER_MARK "REPLACE THIS"

// Fails if one of the commands is still that.
bool check_placeholders(const text_vector *train, struct error *error);

// Release 0.1.0 wrote commands that run, and its manifests must go on working. NULL unless all the
// commands are such.
const char *old_placeholder_warning(const text_vector *train);
