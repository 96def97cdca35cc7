# shellcheck shell=bash
# For the tests of the loader's index: a program with 14 libraries, and ways to watch the loader.
# All lives in the folder $ARCH. The loader at $ARCH/loader is the program's interpreter.

stock_loader() {
  case $ARCH in
  x86_64) realpath "$(tool gcc -print-file-name=ld-linux-x86-64.so.2)" ;;
  aarch64) realpath "$(tool gcc -print-file-name=ld-linux-aarch64.so.1)" ;;
  esac
}

# library NAME NUMBER [FLAG...]
library() { compile "$ARCH/$1" -shared -fPIC -O0 "-DNUMBER=$2" "-Wl,-soname,$1" "${@:3}" <"$HERE/library.c"; }

# program NAME [FLAG...] <SOURCE: it needs all of LIBRARIES.
program() {
  compile "$ARCH/$1" "-L$ARCH" "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$PWD/$ARCH,-I,$PWD/$ARCH/loader" \
    "${LIBRARIES[@]}" "${@:2}"
}

# build_scene [FLAG...]
build_scene() {
  local number
  LIBRARIES=()
  for number in {1..14}; do
    echo "V$number { *versioned; };" >versions
    library "lib$number.so" "$number" -Wl,--version-script,versions "$@"
    LIBRARIES+=("-l$number")
  done
  for number in 20 21 22; do
    library "libplugin$number.so" "$number" "$@"
  done
  program scene -pthread -ldl -Wl,-z,lazy "$@" <"$HERE/scene.c"
  program sealer -ldl -Wl,-z,lazy "$@" <<'C'
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
int late(void);
int main(int count, char **words) {
  if (mprotect(*(void **)(getauxval(AT_BASE) + strtoul(words[1], NULL, 0)), 1, PROT_READ)) return 1;
  printf("%d %d\n", late(), !!dlsym(dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL), "cos"));
}
C
}

# under LOADER [NAME=VALUE...] PROGRAM [ARGUMENT...]: the variables do not reach qemu's own loader.
under() {
  local variables=()
  ln -sf "$(realpath "$1")" "$ARCH/loader"
  shift
  while [[ $1 == *=* ]]; do
    variables+=("$1")
    shift
  done
  if [ "$ARCH" = "$(uname -m)" ]; then
    env "${variables[@]}" "$@"
  else
    "qemu-$ARCH" -L "/usr/$ARCH-linux-gnu" -E "$(IFS=, && echo "EMULATED=1${variables[*]:+,}${variables[*]}")" "$@"
  fi
}

# trace KIND LOADER ARGUMENT...: as `under`, with all that LD_DEBUG=KIND says, but for process ids.
trace() { under "$2" "LD_DEBUG=$1" "${@:3}" 2>&1 | sed -E 's/ *[0-9]+:\t//'; }

# looks LOADER ARGUMENT...: how often the loader looks for a symbol in an object.
looks() { trace symbols "$@" | grep -c 'lookup in file'; }

# same_bindings STOCK OUTPUT ARGUMENT...
same_bindings() {
  trace bindings "$1" "${@:3}" >stock.bindings || fail "the stock loader fails: $(tail -n 5 stock.bindings)"
  trace bindings "$2" "${@:3}" >output.bindings || fail "$2 fails with ${*:3}: $(tail -n 5 output.bindings)"
  expect_text stock.bindings 'binding file'
  cmp -s stock.bindings output.bindings ||
    fail "$2 binds otherwise with ${*:3}: $(diff stock.bindings output.bindings | head)"
}

# expect_index STOCK OUTPUT ARGUMENT...: the output passes over most objects.
expect_index() {
  local before after
  before=$(looks "$1" "${@:3}") after=$(looks "$2" "${@:3}")
  ((after > 0 && after * 2 < before)) || fail "$2 looks into $after objects, and the stock loader into $before"
}

# state_of OUTPUT: the address of the word that points to the index.
state_of() { readelf -SW "$1" | sed -nE 's/.* \.bfarm\.index +\w+ +(\w+) .*/0x\1/p'; }

# expect_sealed OUTPUT [NAME=VALUE...]: a program that runs only reads the index, so it may protect it.
expect_sealed() {
  expect_equal "$(under "$@" "$ARCH/sealer" "$(state_of "$1")")" '13 1' "look-ups with a protected index in $1"
}
