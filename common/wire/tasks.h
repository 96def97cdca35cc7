// The kinds of work that a coordinator gives to workers. A request is one packed record, and so
// is its reply. The numbers are part of the wire format.
#pragma once

#include "common/base/digest.h"
#include "common/wire/record.h"

enum task_kind {
  TASK_SURVEY = 1,  // common/model/survey.h
  TASK_SCAN = 2,    // common/model/survey.h
  TASK_REWRITE = 3, // common/model/fragment.h
  TASK_VERIFY = 4,
  TASK_OUTLINE = 5,
  TASK_LIST = 6,  // common/model/listing.h
  TASK_GRAPH = 7, // common/model/listing.h
  TASK_DEBUG = 8, // common/model/debug_task.h
  TASK_LINE = 9,  // common/model/listing.h
};

// Workers map an image by its absolute path, and check that it is still the same file.
struct image_name {
  const char *path;
  struct digest digest;
};
extern const struct record_type image_name_type;
