// The report as one HTML file: the markup, style and script of page/, and the report as data.
// The script builds all that is shown, so no text from a report is ever parsed as markup.
#pragma once

#include "coordinator/cli/html/data.h"

// As for page_data().
struct bytes page_for(const struct named_report *current, const struct named_report *earlier,
                      struct arena *arena);
