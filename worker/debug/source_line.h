// TASK_LINE: the line of source that an address belongs to.
#pragma once

#include "common/model/listing.h"

// Lines are a convenience, so a file that is damaged or gone just has none.
struct line_reply find_source_line(const struct line_request *request, struct arena *arena);
