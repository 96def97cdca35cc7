// A briefing as lines for a terminal or a job's log. Each function adds to `lines`.
#pragma once

#include "coordinator/report/changes.h"

// The sentence, and what to do.
void tell_actions(const struct briefing *briefing, text_vector *lines, struct arena *arena);
void tell_time(const struct briefing *briefing, text_vector *lines, struct arena *arena);
void tell_reasons(const struct briefing *briefing, text_vector *lines, struct arena *arena);
void tell_changes(const file_change_vector *changes, const char *earlier_name, text_vector *lines,
                  struct arena *arena);
