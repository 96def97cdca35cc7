#!/bin/bash
# What the loader relocates is not copied, and the verifier sees to that by itself.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"
need aarch64-linux-gnu-g++ qemu-aarch64

# An absolute pointer to a personality routine, in a library.
for ARCH in x86_64 aarch64; do
  compile "records/$ARCH.so" -shared -fPIC -Wl,-z,notext 2>/dev/null <<'END'
__asm__(".globl through\nthrough: .cfi_startproc\n.cfi_personality 0,personality\nret\n.cfi_endproc");
int other(int x) { return x / 3; }
END
done
for mode in shuffle instrument; do
  rewrite records "records-$mode" $mode
  expect_report "records-$mode" 'all(.images[]; .status == "refused" and (.reason | test("relocates its .eh_frame")))'
done

# The type that is caught lies in a library, and so do the functions of a table.
ARCH=x86_64
compile_cxx in/libparts.so -shared -fPIC <<'END'
struct trouble { virtual ~trouble(); };
trouble::~trouble() {}
void provoke() { throw trouble(); }
static int one() { return 1; }
static int two() { return 2; }
extern "C" { extern int (*const table[])(); int (*const table[])() = {one, two, one, two}; }
END
cat >program.cc <<'END'
#include <cstdio>
struct trouble { virtual ~trouble(); };
void provoke();
extern "C" int (*const table[])();
extern "C" __attribute__((noipa)) int catcher() {
  try { provoke(); } catch (trouble &) { return 7; }
  return 0;
}
extern "C" __attribute__((noipa)) int dispatcher(unsigned long i) { return i < 4 ? table[i]() : 0; }
int main() { for (int i = 0; i < 5; i++) std::printf("%d %d\n", catcher(), dispatcher(i)); }
END
link=(-Lin -lparts "-Wl,-rpath,\$ORIGIN" "-Wl,-z,notext")
compile_cxx in/copied-x86_64 -no-pie -fno-pie "${link[@]}" <program.cc
compile_cxx in/direct-x86_64 -no-pie -fno-pie -mcmodel=large -Wl,-z,nocopyreloc "${link[@]}" <program.cc
readelf -rW in/direct-x86_64 >relocations
grep -q 'R_X86_64_64 .*_ZTI7trouble' relocations || fail "the exception table has no relocation"

rewrite_in_all_modes in
for mode in "${MODES[@]}"; do
  for program in copied direct; do
    BFARM_PROFILE_DIR=$PWD/counts same_behaviour in/$program-x86_64 "$mode/$program-x86_64"
  done
  expect_report "$mode" '[.images[].skips[] | [.name, .reason]] | index([["catcher", "exception-table"]])
    and all(.[1] != "not-verified")'
done

# overlooked ROOT IMAGE PLACE
overlooked() {
  manifest "$1" "blind-$2" shuffle 0 "images: [\"$2\"]"
  FAULT=overlooked-relocation SITE=0 expect_status 1 "$BUILD/tests/mislinking-bfarm" submit "blind-$2.json"
  expect_report "blind-$2" ".images[0].reason | test(\"a relocation in $3 .* would be lost\")"
}
overlooked records x86_64.so .eh_frame
overlooked in direct-x86_64 'the exception table'
