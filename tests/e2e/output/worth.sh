#!/bin/bash
# Functions that ran rarely get no copy, nor do any in an image whose processes do little.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

{
  echo '#include <stdio.h>'
  echo '#include <stdlib.h>'
  echo 'volatile long sum;'
  seq -f '__attribute__((noipa)) void once_%g(long x) { sum += x; if (x > 5) sum *= 3; sum ^= x; sum -= 7; }' 400
  echo '__attribute__((noipa)) void often(long x) { if (x % 3) sum += x; else sum ^= 5; }'
  echo 'int main(int count, char **words) {'
  seq -f 'once_%g(count);' 400
  printf '%s\n' 'for (long i = atol(words[1]); i; i--) often(i); printf("%ld\n", sum); }'
} | compile in/program

rewrite in long optimize 0 'train: "for i in 1 2 3 4 5; do in/program 5000000; done"'
expect_report long '.images[0].functions.rewritten | . >= 1 and . <= 2'
same_behaviour in/program long/program 1000

# The same work in one process is too small a sample to judge by.
rewrite in sample optimize 0 'train: "in/program 5000"'
expect_report sample '.images[0].functions.rewritten > 0'

rewrite in short optimize 0 'train: "for i in 1 2 3 4 5; do in/program 1000; done"'
expect_report short '.images[0] | .status == "unchanged" and (.reason | test("repay the mapping"))'

# A stored profile keeps the number of starts.
rewrite in counting instrument
for _ in 1 2 3 4 5; do
  BFARM_PROFILE_DIR=$PWD/counts counting/program 1000 >/dev/null
done
"$BFARM" profile merge counts -o merged.profile
rewrite in stored optimize 0 'profiles: ["merged.profile"]'
expect_report stored '.images[0].reason | test("repay the mapping")'
rewrite in eager optimize 0 'profiles: ["merged.profile"], options: {eager: true}'
expect_report eager '.images[0].functions.rewritten > 400'
