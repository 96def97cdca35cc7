#!/bin/bash
# An unwinder may find .eh_frame_hdr by its symbol, and would then know no copy.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"

cat >unwinder.c <<'C'
#include "subjects.h"
#include <unwind.h>
extern const int32_t __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));
const void *__wrap__Unwind_Find_FDE(const char *place, const void **bases) {
  const int32_t *index = __GNU_EH_FRAME_HDR;
  for (int i = index[2]; i--;) {
    const char *start = (const char *)index + index[3 + 2 * i];
    const int32_t *record = (const void *)((const char *)index + index[4 + 2 * i]);
    bases[0] = bases[1] = NULL;
    bases[2] = start;
    if (start <= place) return place < start + record[3] ? record : NULL;
  }
  return NULL;
}
static _Unwind_Reason_Code count(struct _Unwind_Context *context, void *frames) {
  ++*(long *)frames;
  return _URC_NO_REASON;
}
APART void clean_up(long *frames) {}
APART long walker(void) {
  long frames __attribute__((cleanup(clean_up))) = 0;
  _Unwind_Backtrace(count, &frames);
  return frames;
}
int main(void) {
  long frames = 0;
  for (long i = 0; i < 2000; i++) frames += walker();
  printf("%ld\n", frames);
  return frames < 6000;
}
C
cat >count.c <<'C'
#include <stdint.h>
extern const int32_t __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));
int main(void) { return !__GNU_EH_FRAME_HDR[2]; } // No instruction names the very start.
C
cat >array.c <<'C'
#include "subjects.h"
static const int32_t numbers[] __attribute__((section("last"), used)) = {1, 2, 3, 4};
extern const int32_t __start_last[], __stop_last[];
APART long moved_sum(void) {
  long sum = 0;
  for (const int32_t *number = __start_last; number < __stop_last; number++) sum += *number;
  return sum;
}
APART const void *moved_end(void) { return __stop_last; }
int main(void) { printf("%ld %d\n", moved_sum(), !moved_end()); }
C
need aarch64-linux-gnu-gcc qemu-aarch64

own=(-fexceptions -static-libgcc '-Wl,--wrap=_Unwind_Find_FDE')
for ARCH in x86_64 aarch64; do
  mkdir $ARCH $ARCH/own
  (
    cd $ARCH
    tool gcc -O2 -I"$HERE" "${own[@]}" ../unwinder.c -o own/anywhere
    tool gcc -O1 -fno-pie -no-pie -I"$HERE" "${own[@]}" ../unwinder.c -o own/fixed
    tool gcc -O2 ../count.c -o own/count
    run own/anywhere
    run own/fixed
    rewrite own left shuffle
    expect_report left '[.images[] | any(.skips[]?; .reason == "bounds-tested")] == [true, true, true]'
    [ ! -e left/anywhere ] || fail "a function was copied"
    [ ! -e left/fixed ] || fail "a function was copied at a fixed address"

    build ../array.c gcc -O2
    build ../array.c gcc -O1 -fno-pie -no-pie
    check_modes
  )
done
