// The report as lines in the terminal.
#pragma once

#include "coordinator/cli/html/data.h"

// `earlier->report` may be NULL. No control character but the newline is in the result.
struct bytes text_for(const struct named_report *current, const struct named_report *earlier,
                      struct arena *arena);
