// Why a machine does not let bfarm mount, and what its owner can do about that.
#pragma once

#include <stdbool.h>

// How far the supervisor got.
enum refused_step {
  REFUSED_NAMESPACE,
  REFUSED_RIGHTS, // It has a user namespace, but no capabilities there.
  REFUSED_MOUNT,
};

struct obstacle {
  enum refused_step step;
  int cause; // An errno.
  bool is_in_container;
  bool is_in_service;
  bool has_call_filter;
  bool apparmor_restricts; // User namespaces of unconfined programs.
  bool lacks_user_namespaces;
  bool forbids_user_namespaces; // By the switch of Debian's and Ubuntu's kernels.
};

// Looks at this process and the machine.
struct obstacle obstacle_find(enum refused_step step, int cause);
const char *obstacle_remedy(const struct obstacle *obstacle);
