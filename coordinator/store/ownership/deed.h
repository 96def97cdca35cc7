// Logs and the trained profile lie in the state folder under plain names, and that folder may be
// the user's own. A deed records the content with which bfarm left such a file.
// `name` is relative to `state`.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

// Fails, and names the file, unless the name is free or bfarm's.
bool deed_check(const char *state, const char *name, struct error *error);

// Between these two, whatever has the name is bfarm's. The first fails as deed_check() does.
bool deed_begin(const char *state, const char *name, struct error *error);
void deed_end(const char *state, const char *name);

bool deed_replace(const char *state, const char *name, struct bytes content, struct error *error);
// Leaves it alone unless it is bfarm's.
void deed_remove(const char *state, const char *name);
