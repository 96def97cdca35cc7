#!/bin/bash
# Another library's IFUNC resolver calls back, and reads a slot that was relocated before it ran.
# It runs for each use of the symbol, and sees more each time.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

compile libchoice.so -shared -fPIC -Wl,-z,now <<'C'
int wants_fast(void);
static int slow(void) { return 1; }
static int fast(void) { return 2; }
static void *choose(void) { return wants_fast() ? fast : slow; }
int work(void) __attribute__((ifunc("choose")));
C
compile in/libuser.so -shared -fPIC -L. -lchoice -fuse-ld=gold -Wl,-z,nocombreloc -nostartfiles -fno-toplevel-reorder <<'C'
int work(void), setting = 1, other;
// Packing these makes room for new tables.
__attribute__((used)) static void *more[300] = {[0 ... 299] = "text"};
struct {
  int (*early)(void);
  int *settings[8];
  int (*work)(void);
} table = {work, {&setting, &other, &setting, &other, &setting, &other, &setting, &other}, work};
static __typeof__(table) own __attribute__((alias("table")));
static int own_setting __attribute__((alias("setting")));
int wants_fast(void) { return own.settings[0] == &own_setting; }
int run(void) { return 10 * table.early() + table.work(); }
int puts(const char *);
void say(void) { puts("x"); }
C
compile program -Lin -luser -Wl,-rpath-link,. <<'C'
int run(void), printf(const char *, ...);
int main(void) { printf("%d\n", run()); }
C

rewrite in out optimize 0 'options: {assume_new_glibc: true}'
expect_report out '.images[0].tables.merged_lookups >= 6'
for folder in in out; do
  expect_equal "$(LD_LIBRARY_PATH=$folder:. ./program)" 12
done

# A resolver also stores to variables of the program, which is relocated later. One has neither a
# type nor a size, and the other has a label before the word that is stored to.
compile libearly.so -shared -fPIC <<'C'
extern const char *variant, *list[];
static int fast(void) { return 2; }
static void *choose(void) { variant = list[3] = "fast"; return fast; }
static int work(void) __attribute__((ifunc("choose")));
int run(void) { return work(); }
C
compile early/program -pie -fPIE -rdynamic -L. -learly <<'C'
__asm__(".pushsection .data; .globl variant; .balign 8; variant: .quad 1f; 1: .asciz \"own\"; .popsection");
const char *list[] = {"a", "b", "c", "own"};
__asm__(".globl second; second = list + 8; .size second, 8");
extern const char *variant;
__attribute__((used)) static void *more[300] = {[0 ... 299] = "text"};
int run(void), printf(const char *, ...);
int main(void) { printf("%d %s %s\n", run(), variant, list[3]); }
C
rewrite early early-out optimize 0 'options: {assume_new_glibc: true}'
readelf -dW early-out/program | grep -q '(RELR)' || fail 'the program has no RELR'
for folder in early early-out; do
  expect_equal "$(LD_LIBRARY_PATH=. $folder/program)" '2 own own'
done
