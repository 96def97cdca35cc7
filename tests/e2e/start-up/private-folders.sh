#!/bin/bash
# A file in a private folder gets RELR only if it needs a recent glibc, and its application brings no older one.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/start-up/common.bash
. "$HERE/common.bash"
libc=$(tool gcc -print-file-name=libc.so.6)
grep -q GLIBC_ABI_DT_RELR "$libc" || skip "glibc is older than 2.36"
need_conda sysroot_linux-64=2.34
old=$CONDA/sysroot_linux-64=2.34/x86_64-conda-linux-gnu/sysroot/lib64
multiarch=usr/lib/$ARCH-linux-gnu

library portable.so -DNO_THREADS
library recent.so -DNO_THREADS -x c <(echo 'int dlclose(void *), (*closer)(void *) = dlclose;')
program program recent.so
install -D "$libc" root/lib64/libc.so.6
for folder in "$multiarch" "$multiarch/plugins" usr/lib/vendor/lib; do install -D portable.so "root/$folder/libwork.so"; done
for folder in "$multiarch/modules" usr/lib/{app,linked}/lib; do install -D recent.so "root/$folder/libwork.so"; done
install -D program root/usr/lib/app/bin/program
LD_LIBRARY_PATH=root/usr/lib/app/lib run ./program >expected

# expect_packed PATHS: it always submits to the same output, so that the cache is asked.
expect_packed() {
  rewrite root out optimize 0 'images: ["usr/lib"]'
  expect_equal "$(cd out && find usr -type f | sort | while read -r file; do ! has_relr "$file" || echo "$file"; done | xargs)" \
    "$(printf '%s\n' "$@" | sort | xargs)" "what has RELR"
}
# expect_old_glibc_runs PROGRAM FOLDER
expect_old_glibc_runs() {
  cp -a root/. out/. laid
  "$old/ld-linux-x86-64.so.2" --library-path "$old:laid/$2" "$1" | cmp - expected
}

expect_packed "$multiarch"/{,modules/}libwork.so usr/lib/app/bin/program usr/lib/{app,linked}/lib/libwork.so
expect_works out/usr/lib/app/bin/program out/usr/lib/app/lib/libwork.so
mkdir laid
expect_old_glibc_runs ./program usr/lib/vendor/lib

install -D "$old/libc.so.6" root/opt/old/libc.so.6
install -D "$old/libc.so.6" root/usr/lib/app/runtime/lib64/libc.so.6
ln -s /opt/old root/usr/lib/linked/runtime
expect_packed "$multiarch"/{,modules/}libwork.so
expect_old_glibc_runs laid/usr/lib/app/bin/program usr/lib/app/lib
