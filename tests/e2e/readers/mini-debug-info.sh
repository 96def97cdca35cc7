#!/bin/bash
# .gnu_debugdata names the copies for gdb and libdw, beside the exports that it leaves to .dynsym.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$HERE/readers.bash"
need gdb xz eu-addr2line aarch64-linux-gnu-gcc qemu-aarch64
need_machine ptrace

cat >program.c <<'END'
#include <stdio.h>
__attribute__((noinline)) static long hidden(long n) { return n % 3 ? n * 5 : n / 3; }
__attribute__((noinline)) long exported(long n) {
  volatile char room[200];
  room[n] = 1;
  return hidden(n) + room[n];
}
int main(void) {
  long (*volatile pointer)(long) = exported;
  long sum = 0;
  for (int i = 0; i < 50; i++)
    sum += exported(i) + pointer(i);
  printf("%ld\n", sum);
}
END
# build NAME [FLAG...]: as rpm's find-debuginfo does it.
build() {
  compile whole -g -rdynamic -fno-omit-frame-pointer "${@:2}" <program.c
  comm -13 <(tool nm -D --defined-only -j whole | sort) <(tool nm -P whole | awk '$2 ~ /[Tt]/ { print $1 }' | sort) >names
  tool objcopy --only-keep-debug whole mini
  [ "$1" = lines ] || tool objcopy -S -R .comment --keep-symbols=names mini
  xz -0f mini
  tool objcopy -S --add-section .gnu_debugdata=mini.xz whole "in/$1-$ARCH"
}
mkdir in
seq -f "char export_%g_$(printf '%0200d' 0);" 6000 >exports.c
ARCH=aarch64 build usual
build lines
build crowded exports.c # Too many for a .symtab.
build usual

rewrite_in_all_modes in
for mode in "${MODES[@]}"; do
  expect_report "$mode" 'all(.images[]; .status == "rewritten" and (.warnings | length) == 0)'
  for name in usual-aarch64 usual-x86_64 lines-x86_64 crowded-x86_64; do
    ARCH=${name##*-}
    tool objcopy --dump-section .gnu_debugdata=found.xz "$mode/$name" unused
    xz -df found.xz
    tool nm found >symbols
    for function in hidden exported; do
      expect_text symbols " $function.original"
      address=$(awk -v name=$function '$3 == name { print "0x" $1 }' symbols)
      expect_equal "$(eu-addr2line -f -e "$mode/$name" "$address" | head -n 1)" $function "libdw's name in $mode/$name"
    done
    [ "$ARCH" = x86_64 ] || continue
    gdb -nx -batch -ex 'break exported' -ex 'ignore 1 999' -ex 'break hidden' -ex run -ex bt \
      -ex 'ignore 2 999' -ex continue -ex 'info breakpoints' "$mode/$name" >said 2>&1
    ! grep warning said || fail "gdb objects to $mode/$name"
    expect_text said 'exited normally'
    expect_equal "$(sed -nE 's/^#[0-9] +(0x[0-9a-f]+ in )?([a-z?]+).*/\2/p' said | xargs)" "hidden exported main" "the backtrace"
    # Without a .symtab, gdb also stops at the old entry, for the calls through a pointer.
    [[ $name == crowded* ]] && stops="1[05]0 100" || stops="100 100"
    [[ $(sed -n 's/.*already hit \([0-9]*\).*/\1/p' said | xargs) =~ ^$stops$ ]] || fail "$mode/$name: $(cat said)"
  done
done

# Data that cannot be updated would lead debuggers to old code, and is dropped.
mkdir odd
ARCH=x86_64
head -c -30 mini.xz >damaged
echo text | xz >foreign
head -c 8M /dev/zero | xz -0 >zeros
for _ in {1..33}; do cat zeros; done >huge
xz -dc mini.xz | xz --lzma2=preset=0,dict=96M >greedy
objcopy --dump-section .gnu_debugdata=stale in/crowded-x86_64 unused
for name in damaged foreign huge greedy stale; do
  objcopy -S --add-section .gnu_debugdata=$name whole odd/$name
done
rewrite odd dropped shuffle
for reason in 'it is not sound xz data' 'not an ELF file' 'it unpacks to more than' 'unpacking it takes more than' 'it belongs to another build'; do
  expect_text dropped.log "is dropped: $reason"
done
for name in damaged foreign huge greedy stale; do
  same_behaviour odd/$name dropped/$name
  ! grep -q gnu_debugdata dropped/$name || fail "$name is kept"
done
