#!/bin/bash
# klibc's shared library is a program's interpreter, and calls its entry point as `main`.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/runtime/counting.bash
. "$HERE/counting.bash"

for ARCH in x86_64 aarch64; do
  compile "caller-$ARCH" -nostdlib -static-pie -fno-stack-protector <<'END'
__attribute__((used)) static long begin(long *stack) {
  long *word = stack + stack[0] + 2;
  while (*word++)
    continue;
  while (*word != 9) // AT_ENTRY
    word += 2;
  return ((long (*)(long, long, long, long, long, long))word[1])(1, 2, 3, 4, 5, 6);
}
#ifdef __x86_64__
__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall begin\nmov %eax, %edi\nmov $231, %eax\nsyscall");
#else
__asm__(".globl _start\n_start: mov x0, sp\nbl begin\nmov x8, #94\nsvc #0");
#endif
END
  compile "in/program-$ARCH" -nostdlib -pie -fpie -Wl,-e,sum "-Wl,--dynamic-linker=$PWD/caller-$ARCH" <<END
$WORK
long sum(long a, long b, long c, long d, long e, long f) { return work(), a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f; }
END
done
rewrite in out instrument
for ARCH in x86_64 aarch64; do
  expect_status 91 run "in/program-$ARCH"
  expect_status 91 count_into counts run "out/program-$ARCH"
  expect_work counts "program-$ARCH" 1
done
