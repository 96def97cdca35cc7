#!/bin/bash
# The runtime of clang's cross-DSO CFI still finds each image's check, and stops a bad call.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"
need clang-14 ld.lld
ulimit -c 0

cat >library.c <<'END'
int fitting(int x) { return 2 * x; }
long unfitting(long x, long y) { return 0; }
void *choose(int is_bad) { return is_bad ? (void *)unfitting : (void *)fitting; }
END
cat >program.c <<'END'
#include <stdio.h>
void *choose(int is_bad);
int main(int count, char **arguments) { printf("%d\n", ((int (*)(int))choose(count > 1))(21)); }
END
flags=(-O2 -flto -fuse-ld=lld -fvisibility=default -fsanitize=cfi-icall -fsanitize-cfi-cross-dso
  -fno-sanitize-ignorelist)
mkdir in
clang-14 "${flags[@]}" -fPIC -shared library.c -o in/libparts.so
clang-14 "${flags[@]}" program.c -Lin -lparts "-Wl,-rpath,\$ORIGIN" -o in/program-x86_64 ||
  skip "clang's CFI runtime is not installed"

rewrite_in_all_modes in
export BFARM_PROFILE_DIR=$PWD/counts
for folder in in "${MODES[@]}"; do
  [ "$folder" = in ] || expect_report "$folder" 'all(.images[]; .status == "rewritten")'
  expect_equal "$("$folder/program-x86_64")" 42
  expect_status 132 "$folder/program-x86_64" bad
done
