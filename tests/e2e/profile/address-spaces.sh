#!/bin/bash
# A sample belongs to the file that its process had mapped at that time.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$HERE python3 - <<'END'
from perf_file import *

out = PerfFile()
out.sample(1, 20, 0x1800)                       # Comes before its mapping, a round early.
out.end_round()
out.map(1, 10, 0x1000, 0x3000, 0, "/first")
out.task(FORK, 2, 30, parent=1, thread=2)
out.map(1, 40, 0x2000, 0x1000, 0, "/second (deleted)")  # Cuts /first in two, for the parent only.
out.task(FORK, 1, 45, parent=1, thread=7)
out.task(EXIT, 1, 46, parent=1, thread=1)       # Its other thread goes on.
for process, address in (1, 0x1800), (1, 0x2800), (1, 0x3800), (2, 0x2800), (1, 0x4000):
    out.sample(process, 50, address)
out.execute(2, 60)
out.sample(2, 70, 0x2800)
out.write("spaces.data")

out = PerfFile(events=(CPU_CLOCK, PAGE_FAULTS))
out.map(1, 1, 0x1000, 0x1000, 0, "/busy")
out.map(1, 1, 0x2000, 0x1000, 0, "/faulting")
out.sample(1, 2, 0x1800)
out.sample(1, 2, 0x2800, event=2)
out.write("events.data")

out = PerfFile(branch_type=CALL_STACK)
out.map(1, 1, 0x1000, 0x1000, 0, "/calling")
out.sample(1, 2, 0x1800, [(0x1100, 0x1700)])
out.write("stacks.data")
END
shown() { "$BFARM" profile show --json "$1" 2>stderr | jq -c "[.samples, (.images[] | .path, $2)]"; }

expect_equal "$(shown spaces.data .samples)" '[7,"/first",4,"/second",1]'
expect_equal "$(shown events.data .kind)" '[2,"/busy","samples","/faulting","none"]'
expect_equal "$(shown stacks.data .kind)" '[1,"/calling","samples"]'
expect_text stderr "call stacks"

# Every shortened copy gives a result or a message.
for size in 0 7 20 104 200 250 300 400 500; do
  head -c $size spaces.data >short.data
  status=0
  "$BFARM" profile show short.data >stdout 2>stderr || status=$?
  ((status <= 1)) || fail "exit $status at $size bytes"
  expect_text stderr short.data
done
