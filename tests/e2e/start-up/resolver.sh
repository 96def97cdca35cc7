#!/bin/bash
# Another library's IFUNC resolver calls back, and reads a slot that was relocated before it ran.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

compile libchoice.so -shared -fPIC -Wl,-z,now <<'C'
int wants_fast(void);
static int slow(void) { return 1; }
static int fast(void) { return 2; }
static void *choose(void) { return wants_fast() ? fast : slow; }
int work(void) __attribute__((ifunc("choose")));
C
compile in/libuser.so -shared -fPIC -L. -lchoice -fuse-ld=gold -Wl,-z,nocombreloc <<'C'
int work(void), setting = 1, other;
struct {
  int *settings[8];
  int (*work)(void);
} table = {{&setting, &other, &setting, &other, &setting, &other, &setting, &other}, work};
static __typeof__(table) own __attribute__((alias("table")));
int wants_fast(void) { return *own.settings[0]; }
int run(void) { return table.work(); }
// These make new tables worth it.
void *more[300] = {[0 ... 299] = &own};
int puts(const char *);
void say(void) { puts("x"); }
C
compile program -Lin -luser -Wl,-rpath-link,. <<'C'
int run(void), printf(const char *, ...);
int main(void) { printf("%d\n", run()); }
C

rewrite in out optimize 0 'options: {assume_new_glibc: true}'
expect_report out '.images[0].tables.merged_lookups >= 6'
expect_equal "$(LD_LIBRARY_PATH=out:. ./program)" 2
