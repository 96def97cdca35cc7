#!/bin/bash
# A program that cannot or must not count runs on, and writes nothing.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/runtime/counting.bash
. "$HERE/counting.bash"

compile in/program <<END
#include <stdio.h>
$WORK
int main(void) { work(), puts("done"); }
END
compile in/libwork.so -shared -fpic <<<"$WORK"
compile user -Lin -lwork "-Wl,-rpath,$PWD/out" <<<'void work(void); int main(void) { work(); }'
rewrite in out instrument
runs() { expect_equal "$("$@" out/program)" 'done' "the output"; }
expect_empty() { expect_equal "$(find "$1" -mindepth 1)" '' "the content of $1"; }

runs env
runs env BFARM_PROFILE_DIR=
runs count_into no/such/folder
runs count_into in/program
mkdir limited
(ulimit -f 8 && runs count_into limited)
expect_empty limited

# Only a file with the right header and size is written to.
runs count_into counts
file=$(echo counts/*.counts)
cp "$file" good
left_alone() {
  cp "$file" before
  runs count_into counts
  cmp before "$file"
  rm "$file"
}
printf X | dd of="$file" bs=1 seek=20 conv=notrunc status=none
left_alone
head -c 70000 good >"$file"
left_alone
ln -s ../good "$file"
left_alone
mkfifo "$file"
runs count_into counts
rm "$file"

need_machine root
need setpriv
nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
install -o 65534 good "$file"
left_alone
mkdir closed
runs count_into closed "${nobody[@]}"
expect_empty closed

mkdir -m 777 open privileged
runs count_into open "${nobody[@]}"
count_into open "${nobody[@]}" ./user
expect_work open program 1
expect_work open libwork.so 1
need_machine set-uid
chown 65534 out/program user
chmod u+s out/program user
runs count_into privileged
count_into privileged ./user
expect_empty privileged
