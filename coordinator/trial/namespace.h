// Makes a mount namespace and its mounts. This is for the supervisor, and fails with errno set.
#pragma once

#include "coordinator/trial/obstacle.h"
#include "coordinator/trial/sandbox.h"

// The maps are for /proc/self/uid_map and gid_map.
bool enter_namespace(const char *user_map, const char *group_map, enum refused_step *refused);
// An overlay changes the current folder.
bool make_binding(const struct binding *binding, const char *scratch);
