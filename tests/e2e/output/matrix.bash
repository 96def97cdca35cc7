# shellcheck shell=bash
# Links one program in many ways for $ARCH, and runs each output as it is and after every stripper.

build_id() { readelf -nW "$1" | sed -n 's/.*Build ID: //p'; }

# link_as NAME FLAG...
link_as() { tool gcc -B linkers program.o "${@:2}" -o "in/$1"; }

link_all() {
  local linker kind
  need ld.lld ld.mold eu-strip llvm-strip "$ARCH-linux-gnu-gcc" "$ARCH-linux-gnu-ld.gold"
  mkdir in linkers
  ln -s "$(command -v ld.lld)" "$(command -v ld.mold)" linkers/
  tool gcc -O2 -fpie -c "$HERE/program.c"
  for linker in bfd gold lld mold; do
    for kind in pie no-pie; do
      link_as "$linker-$kind" "-fuse-ld=$linker" "-$kind"
    done
  done
  link_as relocations -Wl,--emit-relocs -rdynamic
  link_as no-id -s -Wl,--build-id=none
  link_as short-id -Wl,--build-id=0x12345678
  link_as large-pages -Wl,-z,max-page-size=0x200000,-z,noseparate-code,-z,norelro
  link_as static -static
  link_as static-pie -static-pie -fuse-ld=lld -s
}

expect_runs() {
  rm -rf counts
  expect_equal "$(BFARM_PROFILE_DIR=$PWD/counts run "$1")" '1 1 18' "the output of $1"
  compgen -G 'counts/*.counts' >/dev/null || fail "$1 did not count"
}

check_output() {
  local name=$1 output=out/$1 id most_growth=30000
  [ "$ARCH" = x86_64 ] || most_growth=280000 # The counters and the gaps go by pages of 64 KiB.
  [ "$name" != large-pages ] || ((most_growth += 2 << 20)) # The gap before the code.
  expect_runs "$output"
  tool strip "$output" -o "$name.strip"
  tool objcopy "$output" "$name.objcopy"
  eu-strip "$output" -o "$name.eu-strip"
  llvm-strip "$output" -o "$name.llvm-strip"
  for stripped in "$name".*; do
    expect_runs "./$stripped"
  done
  id=$(build_id "$output")
  [[ $id =~ ^[0-9a-f]{16,40}$ && $id != "$(build_id "in/$name")" ]] || fail "$output has build-id '$id'"
  expect_equal "$(build_id "$name.strip")" "$id" "the build-id of $name after strip"
  readelf -lSW "$output" >headers
  ! grep -E 'LOAD.* RWE |\.rela\.text' headers || fail "$output has that header"
  [[ $name = static* ]] || (($(stat -c %s "$output") < $(stat -c %s "in/$name") + most_growth)) ||
    fail "$output grew by too much"
}

# Instrumenting adds the most segments.
check_matrix() {
  link_all
  rewrite in out instrument
  expect_report out 'all(.images[]; .status == "rewritten")'
  for file in in/*; do
    check_output "${file#in/}"
  done
}
