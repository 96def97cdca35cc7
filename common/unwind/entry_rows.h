// An entry's patch may be several instructions, none of which changes the frame. The old unwind
// rows describe the prologue that was there: after `bti c` has replaced `paciasp`, they would have
// a signal handler's unwinder authenticate a return address that is not signed.
#pragma once

#include "common/unwind/frames.h"

// Changes `program`, a copy of the FDE's, so that its first row holds for `size` bytes at least.
// All later addresses keep their rows. A program that sets its location outright is left as it is.
void prolong_first_row(const struct frames *frames, const struct fde *fde, uint64_t size,
                       uint8_t *program);
