#!/bin/bash
# A library counts when dlopen hands it an environment that has been freed, or when the first one
# has been overwritten.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need aarch64-linux-gnu-gcc qemu-aarch64

for ARCH in x86_64 aarch64; do
  compile $ARCH/libfirst.so -shared -fPIC <<'C'
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void add_many(void) {
  char name[16];
  for (int i = 0; getenv("ADD") && i < 50; i++)
    sprintf(name, "NAME%d", i), setenv(name, "1", 0);
}
int first(void) { return 41; }
C
  compile $ARCH/in/plug.so -shared -fPIC -Wl,--no-as-needed "-L$ARCH" -lfirst -lc "-Wl,-rpath,$PWD/$ARCH" <<'C'
#include <stdio.h>
int first(void);
int plug(void) { return printf("%d\n", first() + 1); }
C
  compile $ARCH/host <<'C'
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
extern char **environ;
int main(int count, char **words) {
  for (char **setting = environ; count > 2 && *setting; setting++) {
    char *old = *setting;
    *setting = strdup(old);
    memset(old, 0, strlen(old));
  }
  char **first = environ;
  setenv("HOST", "1", 1);
  if (count > 2)
    *first = NULL;
  return ((int (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "plug"))() < 0;
}
C
  rewrite $ARCH/in $ARCH-out instrument
  expect_equal "$(ADD=1 run $ARCH/host $ARCH-out/plug.so)" 42
  expect_equal "$(ADD=1 BFARM_PROFILE_DIR=$PWD/$ARCH-freed run $ARCH/host $ARCH-out/plug.so)" 42
  expect_equal "$(BFARM_PROFILE_DIR=$PWD/$ARCH-titled run $ARCH/host $ARCH-out/plug.so title)" 42
  ls $ARCH-freed/plug*.counts $ARCH-titled/plug*.counts >/dev/null
done
