#!/bin/bash
# Libraries count through dlopen and dlclose, whatever their initializers and their loader.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/runtime/counting.bash
. "$HERE/counting.bash"
need ld.lld

cat >host.c <<'END'
#include <dlfcn.h>
#include <stdlib.h>
int main(int count, char **arguments) {
  unsetenv("LC_ALL");
  for (int round = 0; round < 2; round++)
    for (int i = 1; i < count; i++) {
      void *library = dlopen(arguments[i], RTLD_NOW);
      int *started = dlsym(library, "started");
      ((void (*)(void))dlsym(library, "work"))();
      if (!*started || dlclose(library))
        return 1;
    }
}
END
cat >library.c <<END
$WORK
int started;
__attribute__((constructor)) static void start(void) { started = 1; }
END
compile host <host.c
compile in/usual.so -shared -fpic -Wl,--no-as-needed -lc <library.c
compile in/spare-tag.so -shared -fpic -nostartfiles -Wl,--no-as-needed -lc <library.c
compile in/no-spare-tag.so -shared -fpic -nostdlib -fuse-ld=lld <library.c
rewrite in out instrument
count_into counts ./host out/*.so
for name in usual.so spare-tag.so no-spare-tag.so; do
  expect_work counts "$name" 2
done

# musl passes an initializer no arguments.
need musl-gcc
mkdir musl
musl-gcc -O2 host.c -o musl/host
musl-gcc -O2 -shared -fpic library.c -o musl/library.so
rewrite musl musl-out instrument
count_into musl-counts musl-out/host musl-out/library.so
expect_work musl-counts library.so 2
