// The report as one HTML file: the markup, style and script of page/, and the report as data.
// The script builds all that is shown, so no text from a report is ever parsed as markup.
#pragma once

#include <jansson.h>

#include "common/base/bytes.h"

struct named_report {
  const char *name;
  json_t *report; // From report_load().
};

// `earlier->report` may be NULL. It loses the members that a comparison does not need.
struct bytes page_for(const struct named_report *current, const struct named_report *earlier,
                      struct arena *arena);
