# shellcheck shell=bash
# For tests that have sourced tests/lib.sh.

# library OUTPUT [FLAG...]
library() { compile "$1" -shared -fPIC -s -Wl,-soname,libwork.so "${@:2}" <"$HERE/library.c"; }

# scattered_library OUTPUT: its relocations are in the order of the source, so the relative ones lead.
scattered_library() { library "$1" -DNO_THREADS -fuse-ld=gold -Wl,-z,nocombreloc -nostartfiles -fno-toplevel-reorder; }

# program OUTPUT LIBRARY [FLAG...]
program() { compile "$1" -s "${@:2}" <"$HERE/program.c"; }

has_relr() { readelf -dW "$1" | grep -q '(RELR)'; }
count_loads() { readelf -lW "$1" | grep -c ' LOAD '; }
size_of() { stat -c %s "$1"; }

# expect_works PROGRAM LIBRARY: they print what the file `expected` holds, bound lazily or not.
expect_works() {
  mkdir -p loaded
  cp "$2" loaded/libwork.so
  for now in '' 1; do
    LD_BIND_NOW=$now LD_LIBRARY_PATH=loaded run "$1" | cmp - expected || fail "$1 with $2 prints something else"
  done
}
