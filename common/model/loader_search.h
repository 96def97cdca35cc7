// Where glibc's loader searches for symbols, so that an index can be put in front of that.
#pragma once

#include "common/model/questions.h"
#include "common/wire/record.h"

// All is zero for an image that is no dynamic loader.
struct loader_search {
  const char *doubt;    // Why this loader can have no index. Nothing else is set then.
  uint64_t search;      // do_lookup_x
  address_vector calls; // Of that, by _dl_lookup_symbol_x. They rise.
  // The variables that struct index_parameters names.
  uint64_t secure;
  uint64_t debug;
  uint64_t constants;
  uint64_t constants_size;
  question_vector questions; // Their stubs come with the index, whose segments they share.
};
extern const struct record_type loader_search_type;
