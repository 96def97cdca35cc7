#!/bin/bash
# Processes that do without the index, and what one that has it can notice.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/index/scene.bash
. "$HERE/scene.bash"

build_scene
mkdir stock
tool strip "$(stock_loader)" -o stock/ld.so
rewrite stock out optimize 0 'options: {index_symbols: true}'
rewrite stock checking optimize 0 'options: {check_index: true}'
scene=$ARCH/scene
under stock/ld.so "$scene" >expected
! readelf -lW out/ld.so | grep 'LOAD.*RWE' || fail "the loader has writable code"

# It opens any libraries that it is given, and tells the state of the index from the word for that.
word=$(state_of out/ld.so)
cat >prober.c <<END
#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>
int main(int count, char **names) {
  for (int i = 1; i < count; i++)
    if (!dlopen(names[i], RTLD_NOW | RTLD_GLOBAL)) return 1;
  void **index = *(void ***)(getauxval(AT_BASE) + $word);
  puts(!index ? "untouched" : *index ? "built" : "declined");
}
END
program many <prober.c
expect_equal "$(under out/ld.so "$ARCH/many")" built "the index of a program with many libraries"

expect_sealed out/ld.so

# Libraries that dlopen has added may go away again, so they are never indexed.
all=("${LIBRARIES[@]}") LIBRARIES=()
program few <prober.c
LIBRARIES=("${all[@]}")
expect_equal "$(under out/ld.so "$ARCH/few")" untouched "the index of a program with few libraries"
expect_equal "$(under out/ld.so "$ARCH/few" lib{1..14}.so)" declined "the index of a scope that has grown"

# Relocations that need no search do not pay for indexing many symbols.
{
  seq -f '.globl export_%g' 40000
  seq -f 'export_%g:' 40000
  printf '%s\n' .data 'local:' '.rept 20000' '.quad local' '.endr' '.rept 20000' '.quad export_1' '.endr'
} >wide.s
tool gcc -shared -nostdlib -fuse-ld=mold wide.s -o "$ARCH/wide.so"
expect_equal "$(under out/ld.so "LD_PRELOAD=$ARCH/wide.so" "$ARCH/many")" declined "the index of idle symbols"

# Neighbours share a rank in a scope of over 255 objects.
compile "$ARCH/filler.so" -shared -fPIC <<<'int filler(void) { return 0; }'
mkdir fillers
tee fillers/{1..300}.so <"$ARCH/filler.so" >/dev/null
fillers=$(echo fillers/*)
same_bindings stock/ld.so out/ld.so "LD_PRELOAD=$fillers" "$scene"
expect_equal "$(under out/ld.so "LD_PRELOAD=$fillers" "$ARCH/many")" built "the index of a long scope"

# Only the index asks for anonymous memory anywhere, in a size other than whole pages.
compile starve <<'C'
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **words) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mmap, 0, 5),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JEQ, MAP_PRIVATE | MAP_ANONYMOUS, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JSET, 4095, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOMEM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) ||
         execv(words[1], words + 1);
}
C
expect_equal "$(under out/ld.so ./starve "$ARCH/many")" declined "the index without memory"
under out/ld.so ./starve "$scene" | cmp - expected

if machine_has ptrace 'system calls'; then
  calls() { under "$1" strace -o calls "$scene" >/dev/null && cut -d'(' -f1 calls | sort -u; }
  expect_equal "$(calls out/ld.so)" "$(calls stock/ld.so)" "the kinds of system calls"
  flags() { under "$1" strace -o calls -e mmap "$scene" >/dev/null && cut -s -d, -f3,4 calls | sort -u; }
  expect_equal "$(flags out/ld.so)" "$(flags stock/ld.so)" "the flags of mmap"
fi

if machine_has root set-uid && machine_has set-uid set-uid; then
  install -o 65534 -m 4755 "$ARCH/many" privileged
  expect_equal "$(under out/ld.so ./privileged)" declined "the index of a set-uid process"
fi

# A signal may come at any instruction of a lazy binding, and its handler must be able to unwind.
program stepper -Wl,-z,lazy -mno-red-zone <<END
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
int late(void);
static void *frames[64], *caller;
static unsigned long start, steps, lost;
static void step(int signal, siginfo_t *info, void *context) {
  unsigned long offset = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - start;
  if (offset < 0x$(readelf -SW out/ld.so | sed -nE 's/.* \.bfarm\.text\.index +\w+ +(\w+) .*/\1/p') || offset >= $word) return;
  int i = backtrace(frames, 64);
  while (i && frames[i - 1] != caller) i--;
  steps++, lost += !i;
}
int main(void) {
  caller = __builtin_return_address(0), start = getauxval(AT_BASE);
  backtrace(frames, 64);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
  __asm__ volatile("pushf; orl \$0x100, (%%rsp); popf" ::: "memory");
  int answer = late();
  __asm__ volatile("pushf; andl \$~0x100, (%%rsp); popf" ::: "memory");
  printf("%d %d %lu\n", answer, steps > 40, lost);
}
END
expect_equal "$(under out/ld.so "$ARCH/stepper")" '13 1 0'

# The index alone is worth a release.
need dpkg-deb
mkdir -p package/DEBIAN package/lib pool
cp stock/ld.so package/lib
printf '%s\n' 'Package: loader' 'Version: 1' 'Architecture: amd64' 'Maintainer: Tests' 'Description: A loader' >package/DEBIAN/control
dpkg-deb --root-owner-group -b package pool >/dev/null
rewrite pool released optimize 0 'options: {index_symbols: true}'
dpkg-deb -x released/loader_*.deb unpacked
expect_text unpacked/lib/ld.so .bfarm.text.index
