#!/bin/bash
# Runtimes trim their own frames from a traceback by address, as those of Rust and GNAT do.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"

cat >trace.c <<'C'
#include "subjects.h"
#include <unwind.h>
struct trace { char *start, *low, *high; int above, outside; };
APART _Unwind_Reason_Code moved_step(struct _Unwind_Context *context, void *data) {
  struct trace *trace = data;
  char *place = (char *)_Unwind_GetIP(context);
  trace->above = _Unwind_FindEnclosingFunction(place) == trace->start ? 0 : trace->above + 1;
  trace->outside += place < trace->low || place > trace->high;
  return _URC_NO_REASON;
}
APART int moved_walk(void *start, void *low, void *high) {
  struct trace trace = {start, low, high};
  _Unwind_Backtrace(moved_step, &trace);
  return 100 * trace.above + trace.outside;
}
APART int kept_capture(void) { return moved_walk(kept_capture, 0, 0) + 1; }
void *last(void);
APART void *first(void) { return first; }
APART int kept_raise(void) { return moved_walk(0, first(), last()) + 1; }
APART int kept_check(void) { return kept_raise() + 1; }
APART void *last(void) { return last; }
APART int moved_user(void) { return kept_check() + 1; }
int main(void) { printf("%d %d\n", kept_capture(), moved_user()); }
C
for ARCH in x86_64 aarch64; do
  need "$ARCH-linux-gnu-gcc"
  mkdir $ARCH
  (
    cd $ARCH || exit
    build ../trace.c gcc -O0
    build ../trace.c gcc -O2
    check_modes
  )
done
