#!/bin/bash
# New tables take the room of those that they replace, unless the image uses the old ones.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need ld.lld ld.gold eu-strip llvm-strip

mkdir in
{
  echo 'extern "C" { __attribute__((noipa)) int provoke(int x) { if (x) throw x; return 0; }'
  seq -f 'int exported_function_%g(int x) { return provoke(x) + 1; }' 600
  # With a recent version of glibc, the strings need not stay for an old ldconfig.
  echo 'char *dlerror(); char *trouble() { return dlerror(); } }'
} | g++ -O1 -fPIC -c -x c++ - -o library.o
cat >main.cc <<'END'
#include <dlfcn.h>
#include <cstdio>
int main(int, char **arguments) {
  auto function = (int (*)(int))dlsym(dlopen(arguments[1], RTLD_NOW), "exported_function_7");
  for (int i = 0; i < 100000; i++) function(0);
  try { function(5); } catch (int thrown) { printf("%d\n", thrown); }
}
END
g++ main.cc -o main
for linker in bfd gold lld; do
  g++ -shared -s "-fuse-ld=$linker" library.o -o "in/$linker.so"
done
# This one reads its first unwind record.
gcc -O2 -fPIC -c -x c - -o reader.o <<'END'
__asm__(".section .eh_frame, \"a\"; first_record: .text");
extern const int first_record[] __attribute__((visibility("hidden")));
__attribute__((constructor)) static void check(void) { if (first_record[0] != 20 || first_record[1]) __builtin_trap(); }
END
g++ -shared -s -nostartfiles reader.o library.o -o in/reader.so

rewrite in out optimize 0 'train: "ls ./in/* | xargs -n1 ./main"'
expect_report out 'all(.images[]; .status == "rewritten")'
address_of() { readelf -SW "$1" | sed 's/^.*\] //' | awk -v name="$2" '$1 == name { print "0x" $3 }'; }
for library in out/*.so; do
  name=${library#out/}
  strip "$library" -o gnu.so
  eu-strip "$library" -o eu.so
  llvm-strip "$library" -o llvm.so
  for file in "$library" ./{gnu,eu,llvm}.so; do
    expect_equal "$(./main "$file")" 5 "what $name throws, as $file"
  done
  if [ "$name" = reader.so ]; then
    expect_equal "$(address_of "$library" .bfarm.old.eh_frame)" "$(address_of "in/$name" .eh_frame)" 'the used records'
    continue
  fi
  # lld puts a table that stays among the others, which leaves the symbols too little room.
  for table in .eh_frame $([ "$name" = lld.so ] || echo .dynsym); do
    (($(address_of "$library" "$table") < $(address_of "$library" .dynamic))) || fail "$table of $name has left its segment"
  done
done
