#!/bin/bash
# A loader that differs from glibc's in anything that the index relies on gets none, and is told why.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need aarch64-linux-gnu-gcc

cat >loader.c <<'C'
struct object { long public[5 + EXTRA_FIELDS]; struct object *real; };
struct scope { struct object **objects; unsigned count; };
int __libc_enable_secure;
long _r_debug[5], _rtld_global[4];
long _rtld_global_ro[8] __attribute__((section(".data.rel.ro")));
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));
static __attribute__((noipa)) int say(const char *text, const void *about) { return *text + !about; }
static __attribute__((noipa)) int search(const char *name, unsigned hash, long *old_hash, void *reference, void *result,
                                         struct scope *scope, ARGUMENTS, int flags, struct object *skipped) {
  unsigned long count = scope->count;
  struct object **objects = scope->objects;
  do {
    struct object *object = objects[start]->real;
    if (object == skipped) continue;
    if (say(TEXT, object)) return say(MORE_TEXT, version);
  } while ((start += STRIDE) < count);
  return 0;
}
int look_up(const char *name, struct scope *scope) {
  unsigned hash = SEED;
  for (const char *next = name; *next; next++) hash = hash * 33 + *next;
  return 1 + search(name, hash, 0, 0, 0, scope, 0, 0, 0, 0);
}
void start(void) { say(__ehdr_start, _end); }
C
cat >defaults.h <<'C'
#define EXTRA_FIELDS 0
#define ARGUMENTS unsigned long start, void *version
#define TEXT "symbol=%s;  lookup in file=%s [%lu]\n"
#define MORE_TEXT "found"
#define STRIDE 1
#define SEED 5381
C

# loader NAME SED-SCRIPT
loader() {
  sed "$2" defaults.h loader.c | compile "in/$ARCH-$1" -shared -fPIC -nostdlib -s -Wl,-e,start,-z,relro
}
for ARCH in x86_64 aarch64; do
  loader alike ''
  loader field 's/EXTRA_FIELDS 0/EXTRA_FIELDS 1/'
  loader order 's/unsigned long start, void \*version/void *version, unsigned long start/'
  loader stride 's/STRIDE 1/STRIDE 2/'
  loader count 's/unsigned count/unsigned long count/'
  loader text 's/lookup in file/search in file/'
  loader hash 's/SEED 5381/SEED 5383/'
  loader versions 's/"found"/" with link time reference"/'
  loader secure 's/__libc_enable_secure/secure/'
  loader foreign 's/_rtld_global\[/others[/'
done
rewrite in out optimize 0 'options: {index_symbols: true}'
for ARCH in x86_64 aarch64; do
  expect_text "out/$ARCH-alike" .bfarm.text.index
  for doubt in {field,order,stride,count}':through a scope' 'text:reports a search' 'hash:GNU hash' \
    'versions:before 2.30' 'secure:does not export' "foreign:not glibc's"; do
    expect_report out ".images[] | select(.path == \"$ARCH-${doubt%:*}\") |
      .status == \"unchanged\" and any(.warnings[]; test(\"no index of symbols: .*${doubt#*:}\"))"
  done
done
