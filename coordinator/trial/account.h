// Looks users up in another root's /etc/passwd and /etc/group, as container runtimes do.
#pragma once

#include <sys/types.h>

#include "common/base/error.h"
#include "common/base/vector.h"

struct account {
  uid_t user;
  gid_t group;
  VECTOR(gid_t) other_groups;
  const char *home; // NULL if /etc/passwd has no line for the user.
};

// `wanted` is "USER" or "USER:GROUP", each by name or number. A number need not be listed.
bool account_find(const char *root, const char *wanted, struct arena *arena,
                  struct account *account, struct error *error);

// For a forked child that is about to run a command: root gives up its identity, but not its right
// to read and write any file. Anyone else stays who they are. Fails with errno set.
bool account_assume(const struct account *account);
