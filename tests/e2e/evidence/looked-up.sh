#!/bin/bash
# A function that the program finds by its name is left alone if it is then read or patched.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
ARCH=x86_64
need x86_64-linux-gnu-gcc mold

cat >names.c <<'C'
#include "subjects.h"
#include <dlfcn.h>
LEAF(kept_patched)
LEAF(kept_read)
SPACER(after_kept)
LEAF(moved_called)
int main(void) {
  printf("%ld\n", kept_patched(9));
  char *code = dlsym(RTLD_DEFAULT, "kept_patched");
  mprotect(HIDDEN_PAGE_OF(code), 8192, OPEN);
  memcpy(code, "\xb8\7\0\0\0\xc3", 6); // mov $7, %eax; ret
  printf("%ld %ld\n", kept_patched(9), kept_read(9));
  printf("%x\n", *(unsigned char *)dlsym(RTLD_DEFAULT, "kept_read"));
  printf("%ld\n", ((long (*)(long))dlsym(RTLD_DEFAULT, "moved_called"))(9));
}
C
build names.c gcc -O0 -rdynamic -fno-pie -no-pie
build names.c gcc -O2 -rdynamic
build names.c gcc -O2 -rdynamic -fno-plt
build names.c gcc -O2 -rdynamic -fuse-ld=mold
build names.c gcc -O2 -rdynamic -fno-plt -mindirect-branch=thunk
build names.c gcc -O2 -rdynamic -mcmodel=large
check_modes
