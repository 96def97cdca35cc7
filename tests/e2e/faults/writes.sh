#!/bin/bash
# A run writes only where the manifest says, and each output is on the disk before it has its name.
# shellcheck source=tests/e2e/faults/common.bash
. "$(dirname "$0")/common.bash"
need_machine ptrace

ASAN_OPTIONS=detect_leaks=0 strace -ff -y -z -o trace -e trace=%file,fsync "$BFARM" submit out.json >log

grep -hE '^(mkdir|rename|link|symlink|unlink|rmdir|mknod|truncate|creat|f?ch(mod|own)|l?setxattr|utime)|O_(WRONLY|RDWR|CREAT)' trace.* |
  sed -E 's/AT_FDCWD<[^>]*>//g; s/<([^>]*)>, "([^/])/"\1\/\2/g' | grep -oE '"/[^"]*' | cut -c2- | sort -u >written
expect_text written "$SCRATCH/out/large"
# The report's draft lies beside it.
! grep -vE "^(/dev/null|$SCRATCH/(out|out.state|out.report.json|\.bfarm-[0-9a-f]+))(/|$)" written ||
  fail "it wrote to the paths above"

# Each thread has a file of its own, in the order of its calls.
awk -F '["<>]' '
  /^fsync/ { synced[$2] = 1 }
  /^rename/ && !/\/cache\// { for (i = 2; i <= NF; i++) if ($i ~ /files\/|\.bfarm-/) { print synced[$i] + 0; break } }
' trace.* | sort | uniq -c | xargs >renames
expect_equal "$(cat renames)" "8 1" "the count of renames (outputs, receipts, the way to them, report), by whether they were synced,"
