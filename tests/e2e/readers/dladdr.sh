#!/bin/bash
# dladdr names every place in a copy as it named the original, and symbols bind and link as before.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"
need aarch64-linux-gnu-gcc qemu-aarch64 ld.gold ld.lld ld.mold musl-gcc

cat >library.c <<'END'
#include <limits.h>
#define OWN __attribute__((noipa))
void report(int);
OWN int parse(int x) {
  if (x == 5) report(0);
  if (x == -1) report(1);
  if (x == -2) report(2), x = 9;
  return x * 3 + 1;
}
int alias(int) __attribute__((weak, alias("parse")));
OWN static int nameless(int x) { report(3); return x + 1; }
OWN int outer(int x) { report(4); return nameless(x) + 1; }
// One unwind record, but a name for only a part of it, and another within that.
#define MARK(text) __asm__ volatile(text ::: "memory")
__attribute__((noipa, visibility("hidden"))) int parted(int x) {
  report(5);
  MARK(".globl wide\n.type wide,%%function\nwide:"); report(6);
  MARK(".globl narrow\n.type narrow,%%function\nnarrow:"); report(7);
  MARK("nop\n.size narrow,.-narrow");
#ifdef __GLIBC__ // musl looks only at the nearest symbol.
  report(8);
#endif
  MARK("nop\n.size wide,.-wide"); report(9);
  return x;
}
OWN int all(int x) { return outer(x) + parted(x); }
END
cat >program.c <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int parse(int), all(int);
void report(int x) {
  Dl_info info;
  char *place = (char *)__builtin_return_address(0) - 1;
  dladdr(place, &info);
  int is_near = !info.dli_sname || (size_t)(place - (char *)info.dli_saddr) < 1000;
  printf("%d from %s %d\n", x, info.dli_sname ? info.dli_sname : "nowhere", is_near);
}
int main(int count, char **arguments) {
  int sum = 0;
  for (int i = 0; i < 1000; i++)
    sum += parse(i);
  if (count > 1)
    sum += parse(-1) + parse(-2);
  report(all(sum));
  Dl_info info;
  dladdr(parse, &info);
  printf("%d %d %d\n", info.dli_saddr == parse, dlsym(RTLD_DEFAULT, "alias") == parse, !dlsym(RTLD_DEFAULT, "absent"));
}
END
echo 'ONE { global: parse; alias; }; TWO { global: *; } ONE;' >versions
mkdir in

# pair NAME COMPILER FLAG...
pair() {
  "$2" -O2 -shared -fPIC library.c "${@:3}" -o "in/lib$1-$ARCH.so"
  "$2" -O2 -rdynamic program.c "${@:3:1}" -Lin "-l$1-$ARCH" "-Wl,-rpath,\$ORIGIN" -o "in/$1-$ARCH"
}
for ARCH in aarch64 x86_64; do
  pair versioned $ARCH-linux-gnu-gcc -Wl,--hash-style=gnu -Wl,--version-script=versions
  pair sysv $ARCH-linux-gnu-gcc -Wl,--hash-style=sysv
done
for linker in gold lld mold; do
  pair $linker gcc -fuse-ld=$linker
done
for style in gnu sysv both; do
  pair musl-$style musl-gcc -Wl,--hash-style=$style
done

rewrite_in_all_modes in 'options: {leave_cold_code: false, spare_entries: false}'
export BFARM_PROFILE_DIR=$PWD/counts
for mode in "${MODES[@]}"; do
  expect_report "$mode" 'all(.images[]; .status == "rewritten" and .functions.skipped == 0)'
  mkdir "stripped-$mode"
  for file in in/*; do
    ARCH=${file##*-}
    ARCH=${ARCH%.so} tool strip "$mode/${file#in/}" -o "stripped-$mode/${file#in/}"
  done
  for program in in/*64; do
    ARCH=${program##*-}
    same_behaviour "$program" "$mode/${program#in/}" rarely
    same_behaviour "$program" "stripped-$mode/${program#in/}" rarely
  done
done
expect_text before.out '7 from narrow 1'
readelf -SW optimize/libversioned-x86_64.so >sections
expect_text sections .bfarm.text.cold

ARCH=x86_64
tool gcc -O2 -c program.c
for linker in bfd gold lld mold; do
  for library in versioned sysv; do
    for folder in in optimize; do
      tool gcc -fuse-ld=$linker -Wl,--fatal-warnings program.o -L$folder -l$library-x86_64 -o linked-$folder
    done
    cmp linked-in linked-optimize || fail "$linker links otherwise against the $library library"
  done
done

# A program that counts its own symbols finds as many as before, though an array lies just below _DYNAMIC.
cat >counting.c <<'END'
#include <link.h>
#include <stdio.h>
static const char *const words[] = {"none", "one", "two"};
static __attribute__((KIND)) void count(ElfW(Dyn) *entry, const char *const *word) {
  for (puts(*word); entry->d_tag; entry++)
    if (entry->d_tag == DT_HASH)
      printf("%u\n", ((unsigned *)entry->d_un.d_ptr)[1]);
}
__attribute__((noipa)) void start(int index, ElfW(Dyn) *other) { count(other ? other : _DYNAMIC, &words[index]); }
int main(int index) { start(index, NULL); }
END
for kind in always_inline noipa; do
  compile counting/$kind -w -DKIND=$kind -rdynamic -Wl,--hash-style=sysv <counting.c
done
rewrite counting counted shuffle
for kind in always_inline noipa; do same_behaviour counting/$kind counted/$kind; done

# The end of such an array is no use of _DYNAMIC.
compile listing/program -rdynamic -O1 -fno-tree-loop-optimize -fno-move-loop-invariants <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
static const char *const words[32] = {[0 ... 31] = "from"};
__attribute__((noipa)) void say(const char *const *word) {
  Dl_info info;
  printf("%s %s\n", *word, dladdr(__builtin_return_address(0), &info) && info.dli_sname ? info.dli_sname : "?");
}
int main(void) {
  for (const char *const *word = words; word != words + 32; word++) say(word);
}
END
tool objdump -d listing/program >code
expect_text code '<_DYNAMIC>'
rewrite listing listed shuffle
expect_equal "$(listed/program | uniq)" 'from main'

# The verifier minds the added entries.
# shellcheck source=tests/e2e/verify/plant.bash
. "$TESTS/e2e/verify/plant.bash"
rm -r in shuffle.json
compile in/program -rdynamic <<<'int main(void) {}'
failed broken-chain 'look-ups in .gnu.hash'
