# shellcheck shell=bash
# With the index, however the loader was rewritten, every symbol is bound as it is without.
# shellcheck source=tests/e2e/index/scene.bash
. "$HERE/scene.bash"

build_scene
mkdir stock counts
tool strip "$(stock_loader)" -o stock/ld.so
scene=$ARCH/scene
library preloaded.so 30
library old-hash.so 31 -Wl,--hash-style=sysv
program mixed -pthread "$ARCH/old-hash.so" -no-pie <"$HERE/scene.c"
compile auditor.so -shared -fPIC <<'C'
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
unsigned la_version(unsigned version) { return version; }
unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie) { return LA_FLG_BINDTO | LA_FLG_BINDFROM; }
uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to, unsigned *flags, const char *name) {
  fprintf(stderr, "audited %s\n", name);
  return symbol->st_value;
}
C
under stock/ld.so "$scene" threads >expected
expect_equal "$(xargs <expected)" "plain 1 13 13 13 0 weak 4, next 8, protected 12 versions 8 5 unique 1 \
registers 608 global 20 1 closed -1 21 deep 22 -1 apart 20 threads 0"

rewrite stock counting instrument
under counting/ld.so "BFARM_PROFILE_DIR=$PWD/counts" "$scene" >/dev/null
rewrite stock plain optimize 0 'options: {index_symbols: true}'
rewrite stock trained optimize 0 'options: {index_symbols: true}, profiles: ["counts"]'
rewrite stock trapped shuffle 0 'options: {index_symbols: true, trap_old_code: true}'
rewrite stock checking optimize 0 'options: {check_index: true}'
expect_report plain '.images[0] | .status == "rewritten" and .functions.rewritten == 0'
expect_report trained '.images[0] | .functions.rewritten > 20 and all(.skips[]; .reason != "not-verified")'
mkdir stripped
tool strip plain/ld.so -o stripped/ld.so

for form in plain trained trapped checking stripped; do
  under $form/ld.so "$scene" threads | cmp - expected
  same_bindings stock/ld.so $form/ld.so "$scene"
  [ $form = checking ] || expect_index stock/ld.so $form/ld.so "$scene"
done
for form in plain checking; do
  for setting in LD_BIND_NOW=1 LD_DYNAMIC_WEAK=1 "LD_PRELOAD=$ARCH/preloaded.so" \
    "LD_PRELOAD=$ARCH/old-hash.so" LD_AUDIT=./auditor.so; do
    same_bindings stock/ld.so $form/ld.so "$setting" "$scene"
  done
  same_bindings stock/ld.so $form/ld.so "$ARCH/mixed"
done
expect_index stock/ld.so plain/ld.so LD_AUDIT=./auditor.so "$scene"
expect_index stock/ld.so plain/ld.so "$ARCH/mixed"
expect_index stock/ld.so plain/ld.so "$ARCH/loader" "$scene"

# The testing form looks into the very objects that the stock loader does.
cmp <(trace symbols stock/ld.so "$scene") <(trace symbols checking/ld.so "$scene")

# It stops at a difference, from where a handler can unwind. Only a library that changes its own hash
# table can cause one.
compile "$ARCH/libfickle.so" -shared -fPIC <<'C'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int fickle_a(void) { return 1; }
static unsigned hash(const char *name) { unsigned sum = 5381; while (*name) sum = sum * 33 + *name++; return sum; }
static void *table(long tag) {
  ElfW(Dyn) *entry = _DYNAMIC;
  while (entry->d_tag != tag) entry++;
  char *start = (char *)entry->d_un.d_ptr;
  mprotect(start - (long)start % getpagesize(), getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC);
  return start;
}
// Renames the only symbol, and makes the filter and all buckets lead to it.
__attribute__((constructor)) static void rename_symbol(void) {
  unsigned *header = table(DT_GNU_HASH), *buckets = header + 4 + 2 * header[2];
  ElfW(Sym) *symbols = table(DT_SYMTAB);
  ((char *)table(DT_STRTAB))[symbols[header[1]].st_name + 7] = 'z';
  memset(header + 4, 255, 8 * header[2]);
  for (unsigned i = 0; i < header[0]; i++) buckets[i] = header[1];
  buckets[header[0]] = hash("fickle_z") | 1;
}
C
LIBRARIES=(-lfickle "${LIBRARIES[@]}")
program asker <<'C'
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>
static void *frames[64], *caller;
static void unwind(int signal) {
  for (int i = backtrace(frames, 64); i--;)
    if (frames[i] == caller) _exit(3);
  _exit(4);
}
int main(void) {
  caller = __builtin_return_address(0);
  backtrace(frames, 1); // Loads the unwinder.
  signal(SIGILL, unwind);
  signal(SIGTRAP, unwind);
  return !dlsym(0, "fickle_z");
}
C
under stock/ld.so "$ARCH/asker"
expect_status 3 under checking/ld.so "$ARCH/asker"
expect_text stderr 'the index of symbols would change the binding of fickle_z'

# The verifier notices an index that is tied in wrongly.
manifest stock spoiled optimize 0 'options: {index_symbols: true}'
for fault in 'search:no call of the index' 'index-jump:does not go on' 'index-variable:wrong variables' \
  '.bfarm.index:no writable word'; do
  FAULT=${fault%:*} SITE=0 expect_status 1 "$BUILD/tests/mislinking-bfarm" submit spoiled.json -j1
  expect_report spoiled ".images[0] | .status == \"failed\" and (.reason | test(\"${fault#*:}\"))"
done
