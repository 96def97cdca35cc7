#!/bin/bash
# Compiles and links with gcc, clang, binutils and four linkers. The results are the bytes made.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

flags='-DFRONTEND -I/usr/include/postgresql/15/server -D_GNU_SOURCE -w -fPIC -frandom-seed=1'
sources=(jsonapi d2s sha2 pg_lzcompress)
levels=(-O0 '-O2 -g' -O3)
[ -z "${EMULATED:-}" ] || sources=(jsonapi) levels=('-O2 -g')

for compiler in gcc clang-14; do
  has "$compiler" || continue
  for level in "${levels[@]}"; do
    for source in "${sources[@]}"; do
      check "$compiler $level $source" \
        "$compiler $level $flags -c /src/postgresql/src/common/$source.c -o $source.o; cat $source.o"
    done
  done
  check "$compiler diagnostics" "echo 'int f(int x) { return x +* y; }' | { ! $compiler -Wall -xc -c - 2>&1; }"
  check "$compiler C++" "$compiler -O2 -g -frandom-seed=1 -c /sweep/inputs/containers.cc; cat containers.o"
done

for linker in bfd gold lld-14 mold; do
  has "ld.$linker" || continue
  mkdir "$linker" && ln -s "$(command -v "ld.$linker")" "$linker/ld.${linker%-14}"
  check "link with $linker" "g++ -pie -B$linker -fuse-ld=${linker%-14} containers.o -pthread -o program; ./program; cat program"
done
check 'static link' 'g++ -static containers.o -pthread -o static; ./static; cat static'
if [ -z "${EMULATED:-}" ]; then
  check 'link-time optimization' 'g++ -O2 -flto -frandom-seed=1 /sweep/inputs/containers.cc -pthread -o lto; ./lto; cat lto'
  check 'clang for AArch64' "echo 'int f(int *p, int n) { int s = 0; while (n--) s += p[n] * n; return s; }' |
    clang-14 --target=aarch64-linux-gnu -O3 -xc -S -o - -"
  check Rust 'rustc -O --edition 2021 /sweep/inputs/words.rs -C linker=gcc -o words; ./words <containers.o; cat words
    echo "fn main() { let x = String::new(); drop(x); drop(x); }" | { ! rustc - 2>&1; }'
  check Fortran 'gfortran -O2 /sweep/inputs/solver.f90 -l:liblapack.so.3 -o solver; ./solver; cat solver'
fi

check objdump 'objdump -drC containers.o'
check readelf 'readelf -aw containers.o'
check 'nm, ar and strip' 'nm -C static; ar rcsD all.a ./*.o; strip static; cat all.a static'
