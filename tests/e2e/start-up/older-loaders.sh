#!/bin/bash
# Relocations are packed only in a file that can meet no loader without RELR. The other changes suit
# any loader.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/start-up/common.bash
. "$HERE/common.bash"
libc=$(tool gcc -print-file-name=libc.so.6)
grep -q GLIBC_ABI_DT_RELR "$libc" || skip "glibc is older than 2.36"

scattered_library root/usr/lib/libwork.so
library root/opt/libwork.so -DNO_THREADS
library root/opt/librecent.so -Wl,-u,arc4random -x c <(echo 'unsigned arc4random(void), (*drawn)(void) = arc4random;')
program root/usr/bin/program root/usr/lib/libwork.so
program root/usr/bin/own-loader root/usr/lib/libwork.so -Wl,--dynamic-linker=/opt/ld.so
compile root/usr/bin/static -static-pie -s <<<'char *w[900] = {[0 ... 899] = "w"}; int main(int n) { return !w[n]; }'
compile root/usr/lib/libtiny.so -shared -fPIC <<<'int tiny(void) { return 1; }'
LD_LIBRARY_PATH=root/usr/lib run root/usr/bin/program >expected

# expect_packed OUTPUT PATHS [MEMBERS]
expect_packed() {
  rewrite root "$1" optimize 0 "${3:-}"
  expect_equal "$(cd "$1" && find . -type f | sort | while read -r file; do ! has_relr "$file" || echo "${file#./}"; done | xargs)" \
    "$2" "what has RELR in $1"
}
expect_packed unknown opt/librecent.so
expect_works root/usr/bin/program unknown/opt/libwork.so
expect_report unknown '.images[] | select(.path | test("tiny")) | .status == "unchanged" and .reason == "no profile covers it"'

install -D "$libc" root/usr/lib64/libc.so.6
expect_packed system 'opt/librecent.so usr/bin/program usr/lib/libwork.so' 'images: ["opt", "usr/bin", "usr/lib"]'
expect_text system.log 'relocations packed'
expect_works system/usr/bin/program system/usr/lib/libwork.so
mkdir links
cp system/usr/lib/libwork.so links/libwork.so.1
PATH=$PATH:/sbin ldconfig -n links
[ -L links/libwork.so ] || fail "ldconfig finds no soname"

lookups() {
  LD_DEBUG=symbols LD_LIBRARY_PATH=$1/usr/lib run root/usr/bin/program 2>&1 >/dev/null | grep -c 'symbol=datum.*file=.*libwork'
}
expect_equal $(($(lookups root) - $(lookups system))) 10 "the number of look-ups saved"

# Profiles that suit nothing get the batch rejected, and then nothing is published.
printf 'E cpu-clock\nS 00ff:10 1\n' >foreign
manifest root rejected optimize 0 'images: ["opt"], profiles: "foreign"'
expect_status 2 "$BFARM" submit rejected.json
[ ! -e rejected/opt ] || fail "a rejected batch has published outputs"
"$BFARM" inspect root/opt foreign >inspected 2>&1
grep -q 'optimizable.*librecent.so.*relocations packed' inspected || fail "inspect misses the tables: $(cat inspected)"

need gdb
LD_LIBRARY_PATH=system/usr/lib gdb -nx -batch -ex 'set breakpoint pending on' -ex 'break export107' -ex run -ex bt \
  system/usr/bin/program >debugged 2>&1 || true
if machine_has ptrace 'gdb'; then
  expect_text debugged 'in work ()'
fi

need_conda sysroot_linux-64=2.17
old=$CONDA/sysroot_linux-64=2.17/x86_64-conda-linux-gnu/sysroot
tool gcc -O2 -c -fPIC "$HERE/program.c" "$HERE/library.c"
tool gcc -nostdlib -pie "$old"/usr/lib64/{Scrt1.o,crti.o} program.o root/usr/lib/libwork.so \
  "$old"/lib64/{libdl.so.2,libc.so.6,ld-linux-x86-64.so.2} "$old"/usr/lib64/{libc_nonshared.a,crtn.o} -o root/usr/bin/portable
expect_packed portable usr/bin/program 'images: ["usr/bin"]'
for now in '' 1; do
  LD_BIND_NOW=$now "$old/lib64/ld-linux-x86-64.so.2" --library-path "$old/lib64:unknown/opt" root/usr/bin/portable | cmp - expected
done
install -D "$old/lib64/libc.so.6" root/lib64/libc.so.6
expect_packed mixed opt/librecent.so 'images: ["opt", "usr/bin", "usr/lib"]'
