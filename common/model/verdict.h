// The messages of TASK_VERIFY.
#pragma once

#include "common/base/vector.h"
#include "common/wire/tasks.h"

// Covers a run of the functions in the output's address map, and the patches that serve them.
struct verify_request {
  struct image_name image;
  struct image_name output; // Its digest is address_map_digest(), which is far cheaper.
  uint32_t first;
  uint32_t count;
  bool is_of_index;   // It covers the loader's index of symbols instead.
  bool binds_locally; // The option of that name.
};

struct verify_failure {
  uint64_t function; // Its original address.
  const char *message;
};
typedef VECTOR(struct verify_failure) verify_failure_vector;

struct verify_reply {
  verify_failure_vector failures;
};

extern const struct record_type verify_request_type, verify_reply_type;
