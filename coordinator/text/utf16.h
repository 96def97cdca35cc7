// UTF-16 text, as some editors save it. iconv() would load a module of the system's for this.
#pragma once

#include "common/base/arena.h"
#include "common/base/bytes.h"

// Replaces `text`, which starts with a byte order mark, by UTF-8. Fails if it is not well formed.
bool from_utf16(struct arena *arena, struct bytes *text);
