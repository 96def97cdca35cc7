#!/bin/bash
# A USDT probe in a moved function fires, once each time, with its argument.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb
need_machine ptrace
[ -e "/usr/include/$ARCH-linux-gnu/sys/sdt.h" ] || [ -e /usr/include/sys/sdt.h ] || skip "sys/sdt.h is not installed"

# The first probe is the nop at the entry, so the call through the pointer runs the old code.
compile in/program <<'END'
#include <stdio.h>
#include <sys/sdt.h>
__attribute__((noipa)) int work(int value) {
  DTRACE_PROBE1(test, entry, value);
  if (value % 2)
    DTRACE_PROBE1(test, odd, value * 10);
  return printf("%d\n", value);
}
int (*volatile pointer)(int) = work;
int main(void) { work(1), work(2), pointer(3); }
END
cat >commands <<'END'
break -probe-stap test:entry
break -probe-stap test:odd
commands 1-2
silent
print $_probe_arg0
continue
end
run
END
rewrite in out shuffle
expect_equal "$(readelf -n out/program | grep -c 'Name: odd')" 2 "the number of notes for the probe"
expect_equal "$(session out/program -x commands | cut -d' ' -f3 | xargs)" '1 10 2 3 30' "what the probes gave"
