# shellcheck shell=bash
# What the tests of patchelf share. They source it after lib.sh.
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"
need aarch64-linux-gnu-gcc qemu-aarch64 ld.lld

build_programs() {
  cat >program.c <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int scale(int);
void report(void) {
  Dl_info info;
  dladdr(__builtin_return_address(0), &info);
  puts(info.dli_sname ? info.dli_sname : "nowhere");
}
int main(void) { printf("%d\n", scale(5)); }
END
  printf '%s\n' '__asm__(".section .note.acme,\"a\",%note\n.balign 4\n.long 4,0,1,0\n.text");' >note.c
  for ARCH in aarch64 x86_64; do
    compile "in/lib$ARCH.so" -shared -fPIC "-Wl,--build-id=$([ $ARCH = x86_64 ] && echo sha1 || echo none)" \
      <<<'void report(void); __thread int calls; int scale(int x) { report(); return x * ++calls; }'
    compile in/pie-$ARCH -Lin -l$ARCH -Wl,-rpath,\$ORIGIN <program.c
    compile in/fixed-$ARCH -no-pie -Lin -l$ARCH -Wl,-rpath,\$ORIGIN <program.c
  done
  for kind in pie no-pie; do
    compile "in/lld-$kind-$ARCH" -$kind -fuse-ld=lld -s -Lin "-l$ARCH" -Wl,-rpath,\$ORIGIN <program.c
    compile "in/note-$kind-$ARCH" -$kind note.c -Lin "-l$ARCH" -Wl,-rpath,\$ORIGIN <program.c
  done
}

# edit PATCHELF FOLDER: makes copies with a longer .dynstr and .dynamic, and stripped ones of those.
edit() {
  local file
  rm -rf "$2.edited" "$2.stripped"
  cp -r "$2" "$2.edited" && mkdir "$2.stripped"
  for file in "$2.edited"/*; do
    [[ $file = *libaarch64* ]] || "$1" --add-needed libm.so.6 "$file"
    "$1" --set-rpath "\$ORIGIN:/$(printf 'x%.0s' {1..300})" "$file"
    [[ $file = *aarch64* ]] && ARCH=aarch64 || ARCH=x86_64
    tool strip "$file" -o "$2.stripped/${file##*/}" 2>/dev/null || true
  done
}

# check_patchelf PATCHELF: whatever survives its edit of the inputs must survive that of the outputs.
check_patchelf() {
  local program state mode compared=0
  [ -d in ] || { build_programs && rewrite_in_all_modes in; }
  export BFARM_PROFILE_DIR=$PWD/counts
  for mode in in "${MODES[@]}"; do
    edit "$1" "$mode"
  done
  for program in in/*-*; do
    ARCH=${program##*-}
    for state in edited stripped; do
      (run "in.$state/${program#in/}" || exit) >/dev/null 2>&1 || {
        leave_out "patchelf breaks the original too" "$1, ${program#in/}, $state"
        continue
      }
      for mode in "${MODES[@]}"; do
        same_behaviour "$program" "$mode.$state/${program#in/}"
      done
      compared=$((compared + 1))
    done
  done
  ((compared >= 8)) || fail "only $compared programs survive $1 without bfarm"
}
