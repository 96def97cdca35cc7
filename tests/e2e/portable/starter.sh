#!/bin/bash
# On each architecture, the starter hands arguments, environment and exit status through untouched.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need x86_64-linux-gnu-gcc aarch64-linux-gnu-gcc qemu-x86_64 qemu-aarch64

for ARCH in x86_64 aarch64; do
  compile $ARCH/lib/program -I"$REPOSITORY" "$REPOSITORY/common/base/self.c" <<'END'
#include <stdio.h>
#include <stdlib.h>
#include "common/base/self.h"
int main(int argc, char **argv) {
  printf("%s %s", started_as(), getenv("WORD"));
  for (int i = 1; i < argc; i++)
    printf("|%s", argv[i]);
  return 7;
}
END
  loader=$(readelf -l $ARCH/lib/program | sed -n 's|.*interpreter: .*/\(.*\)\]|\1|p')
  cp "$(tool gcc -print-file-name="$loader")" "$(tool gcc -print-file-name=libc.so.6)" $ARCH/lib
  compile $ARCH/bfarm -static-pie -D_GNU_SOURCE -I"$REPOSITORY" -DLOADER="\"$loader\"" \
    -DPROGRAM='"program"' "$REPOSITORY/common/base/self.c" <"$REPOSITORY/deploy/portable/starter.c"
  WORD=kept expect_status 7 run $ARCH/bfarm --list '' 'a b'
  expect_equal "$(<stdout)" "$ARCH/bfarm kept|--list||a b"
  WORD=kept expect_status 7 run $ARCH/bfarm
  expect_equal "$(<stdout)" "$ARCH/bfarm kept"

  : >"$ARCH/lib/$loader"
  expect_status 1 run $ARCH/bfarm
  expect_text stderr "cannot load $PWD/$ARCH/lib/$loader"
done
