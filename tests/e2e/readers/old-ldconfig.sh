#!/bin/bash
# Before glibc 2.31, ldconfig finds a library's strings by its first segment's distance between
# address and offset. It must read the soname of an output, stripped or not.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need ld.lld mold

for linker in bfd lld mold; do
  for zeros in 1 9000000; do
    compile "in/lib$linker$zeros.so.1.0" -fPIC -shared -fuse-ld=$linker "-Wl,-soname,lib$linker$zeros.so.1" <<END
char zeros[$zeros];
int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += i % 7 ? zeros[0] : n / (i + 1); return s; }
END
  done
done
rewrite in out shuffle
expect_report out 'all(.images[]; .status == "rewritten")'
cp -r out stripped
tool strip stripped/*.so.1.0

for library in {out,stripped}/*.so.1.0; do
  read -r address offset < <(readelf -SW "$library" 2>/dev/null | sed -n 's/.* \.dynstr *STRTAB *\(\w*\) \(\w*\).*/\1 \2/p')
  expect_equal $((16#$address)) $((16#$offset)) "the address of the strings in $library"
done

sysroot=sysroot_linux-${ARCH/x86_64/64}=2.17
need_conda "$sysroot"
ldconfig=$(find "$CONDA/$sysroot/" -name ldconfig -type f -print -quit)
for folder in out stripped; do
  run "$ldconfig" -n $folder
  expect_equal "$(find $folder -type l -name '*.so.1' | wc -l)" 6 "the number of links in $folder"
done
