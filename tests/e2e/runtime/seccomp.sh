#!/bin/bash
# Under a filter that kills for all but the plainest calls, images run and count.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/runtime/counting.bash
. "$HERE/counting.bash"

compile confine <<'END'
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
int main(int count, char **words) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(openat), ALLOW(read), ALLOW(pread64), ALLOW(write),
      ALLOW(close), ALLOW(fstat), ALLOW(newfstatat), ALLOW(mmap), ALLOW(munmap), ALLOW(mprotect),
      ALLOW(brk), ALLOW(getrandom), ALLOW(execve), ALLOW(exit_group),
      BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}))
    return 1;
  if (!strstr(words[1], "libwork.so"))
    return execv(words[1], words + 1);
  ((void (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "work"))();
}
END
compile in/libwork.so -shared -fpic <<<"$WORK"
compile in/program -static -nostdlib <<END
#include <sys/syscall.h>
$WORK
void _start(void) {
  work();
#ifdef __x86_64__
  __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
#else
  __asm__ volatile("mov x0, #0\nmov x8, %0\nsvc #0" : : "i"(SYS_exit_group));
#endif
}
END
rewrite in out instrument

for image in libwork.so program; do
  ./confine "$PWD/in/$image"
  count_into missing ./confine "$PWD/out/$image"
  mkdir -p limited counts
  (ulimit -f 1 && count_into limited ./confine "$PWD/out/$image")
  expect_equal "$(ls -A limited)" '' "the content of the folder"
  count_into counts ./confine "$PWD/out/$image"
  count_into counts ./confine "$PWD/out/$image"
  expect_work counts $image 2
done

# Free and confined processes share a file.
count_into counts out/program
expect_work counts program 3

# Processes that race to create the file leave one that is sound.
mkdir raced
racers=()
for _ in {1..8}; do
  count_into raced ./confine "$PWD/out/program" &
  racers+=($!)
done
wait "${racers[@]}"
expect_equal "$(find raced -type f | wc -l)" 1 "the number of files"
(($(edges raced program) >= 5000)) || fail "the racers counted nothing"
