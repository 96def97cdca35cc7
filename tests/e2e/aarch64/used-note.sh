#!/bin/bash
# A note stays where it is, however the way from its adrp to the rest of its address is laid out.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

# variant NAME BODY
variant() {
  function_of read_note <<<"$2" >"$1.s"
  compile "in/$1" "$1.s" -Wl,--build-id '-Wl,--defsym=label=ADDR(.note.gnu.build-id)' <<'END'
#include <stdio.h>
unsigned read_note(int zero);
int main(void) { printf("%x\n", read_note(0)); }
END
}
variant past-return '.hidden label; adrp x1, label; cbz w0, 1f; mov x1, #0; ret; 1: ldr w0, [x1, :lo12:label]; ret'
variant backward '.hidden label; b 2f; 1: ldr w0, [x1, :lo12:label]; ret; 2: adrp x1, label; b 1b'
variant moved '.hidden label; adrp x2, label; mov x1, x2; ldr w0, [x1, :lo12:label]; ret'
all_modes past-return backward moved
