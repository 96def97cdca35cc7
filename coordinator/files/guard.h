// Reading a mapping of a file that someone has truncated raises SIGBUS, which would end the whole
// batch. Between these two calls the calling thread reads zeros there instead. The caller then
// learns from stat() that the file changed, and discards what it computed.
#pragma once

void mapping_guard_begin(void);
void mapping_guard_end(void);
