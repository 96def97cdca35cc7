# shellcheck shell=bash
# New dynamic tables for $ARCH, alone and beside copies, in files of every linker. The outputs work as
# they are, and after the tools that read or edit such tables.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib.sh"
# shellcheck source=tests/e2e/start-up/common.bash
. "$HERE/common.bash"

link_all() {
  need ld.lld ld.mold eu-strip eu-elflint llvm-strip patchelf "$ARCH-linux-gnu-gcc" "$ARCH-linux-gnu-ld.gold"
  mkdir linkers
  ln -s "$(command -v ld.lld)" "$(command -v ld.mold)" linkers/
  for linker in bfd gold lld mold; do
    library "in/$linker.so" -B linkers "-fuse-ld=$linker"
  done
  library in/large.so -DPAIRS=10000
  library in/large-gold.so -DPAIRS=10000 -fuse-ld=gold
  library in/no-id.so -Wl,--build-id=none,--hash-style=both,-z,now
  scattered_library in/scattered.so
  library in/resolver.so -DRESOLVER
  program in/program in/bfd.so
}

# What eu-elflint says, of the loaded tables, without numbers. It knows neither RELR nor the names for dladdr().
complaints() {
  { eu-elflint --gnu-ld -q "$1" || true; } |
    { grep -vE "relr|RELR|unknown tag|hash|symtab" || true; } | tr -d '0-9 ' | sort -u
}

place_of_code() { readelf -SW "$1" | grep -oP ' \.text +PROGBITS +\K\w+ \w+'; }

check_output() {
  local input=in/$2 output=$1/$2 editor
  mkdir -p loaded
  cp "$input" loaded/libwork.so
  LD_LIBRARY_PATH=loaded run in/program >expected
  expect_equal "$(grep -c ^export expected)" 150 "the number of exports found"
  tool strip "$output" -o edited.strip
  eu-strip "$output" -o edited.eu-strip
  llvm-strip "$output" -o edited.llvm-strip
  for editor in patchelf "$CONDA"/patchelf=*/bin/patchelf; do
    command -v "$editor" >/dev/null || continue
    cp "$output" edited.patchelf
    "$editor" --set-rpath "/$(printf 'x%.0s' {1..200})" edited.patchelf
    expect_works "$1/program" edited.patchelf
  done
  for file in "$output" edited.*strip; do
    expect_works "$1/program" "$file"
  done
  expect_equal "$(comm -13 <(complaints "$input") <(complaints "$output"))" '' "what eu-elflint says of $output"
}

check_matrix() {
  link_all
  rewrite in bare optimize 0 'options: {assume_new_glibc: true}'
  rewrite in counting instrument
  mkdir loaded
  for file in counting/*.so; do
    cp "$file" loaded/libwork.so
    BFARM_PROFILE_DIR=$PWD/counts LD_LIBRARY_PATH=loaded run counting/program >/dev/null
  done
  rewrite in trained optimize 0 'profiles: "counts", options: {assume_new_glibc: true}'
  expect_report trained 'all(.images[]; .functions.rewritten > 0)'

  # lld leaves no room for more dynamic tags, and none after the tables.
  expect_report bare '[.images[] | select(.status != "rewritten") | .path] == ["lld.so"]'
  for output in bare/*; do
    expect_equal "$(count_loads "$output")" "$(count_loads "in/${output#*/}")" "the number of segments of $output"
    (($(size_of "$output") < $(size_of "in/${output#*/}") + 512)) || fail "$output has grown"
  done
  for output in {bare,trained}/{bfd,gold,mold,large,large-gold,no-id}.so {bare,trained}/program; do
    has_relr "$output" || fail "$output has no packed relocations"
  done
  for output in {bare,trained}/large{,-gold}.so; do
    expect_equal "$(place_of_code "$output")" "$(place_of_code "in/${output#*/}")" "the address and offset of the code of $output"
  done
  for output in bare trained; do
    expect_report $output '.images[] | select(.path == "bfd.so").tables | .filter_bytes_after >= 4 * 154'
    expect_report $output '[.images[] | select(.tables.merged_lookups > 0) | .path] == ["scattered.so"]'
    for file in "$output"/*.so; do
      check_output $output "${file#*/}"
    done
  done
}
