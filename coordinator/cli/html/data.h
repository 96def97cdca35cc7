// What the page's script is given: the reports, and all that is worked out from them for the
// terminal too.
#pragma once

#include "coordinator/report/changes.h"

struct named_report {
  const char *name;
  json_t *report; // From report_load().
  struct briefing briefing;
};

// `earlier->report` may be NULL. It loses the members that a comparison does not need. The caller
// owns the result.
json_t *page_data(const struct named_report *current, const struct named_report *earlier,
                  struct arena *arena);
