#!/bin/bash
# A library counts when dlopen hands it an environment that has been freed, or when the first one
# has been overwritten, or when the loader passes no arguments at all.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need aarch64-linux-gnu-gcc qemu-aarch64

export OLD=1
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
#include <sys/mman.h>
extern char **environ;
int main(int count, char **words) {
  for (char **setting = environ; count > 2 && *setting; setting++) {
    char *old = *setting;
    *setting = strdup(old);
    memset(old, 0, strlen(old));
  }
  char **first = environ;
  char *freed = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  putenv(strcpy(freed, "OLD=2"));
  setenv("HOST", "1", 1);
  setenv("OLD", "3", 1);
  mprotect(freed, 4096, PROT_NONE);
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

  # A loader other than glibc's leaves anything in the registers.
  compile $ARCH/loader <<'C'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
int main(int count, char **words) {
  struct link_map *map = dlopen(words[1], RTLD_NOW);
  static long zeros[2], text[] = {0, 0x4141414141, 7, 9};
  long values[] = {0, 1, 2, -1, 4096, (long)zeros, (long)text, (long)words};
  for (ElfW(Dyn) *entry = map->l_ld; entry->d_tag; entry++)
    for (int i = 0; entry->d_tag == DT_INIT && i < 8 * 8 * 8; i++)
      ((void (*)(long, long, long))(map->l_addr + entry->d_un.d_ptr))(values[i % 8], values[i / 8 % 8], values[i / 64]);
  puts("done");
}
C
  expect_equal "$(run $ARCH/loader $ARCH-out/plug.so)" 'done'
done
