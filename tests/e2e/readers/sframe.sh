#!/bin/bash
# .sframe covers the copies in each version of the format, and one that cannot be read stays as it is.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$HERE/readers.bash"
need aarch64-linux-gnu-gcc qemu-aarch64
compile probe -Wa,--gsframe <<<'int main(void) {}' 2>/dev/null || skip "the assembler writes no SFrame"

# The longer entries of later versions take the room of the spare functions.
seq -f 'int spare_%g(int x) { return x / 3; }' 8 >spares.c
build() { compile "in/$1-$ARCH" -Wa,--gsframe spares.c "${@:2}" <"$HERE/frames.c"; }
ARCH=aarch64 build signed -mbranch-protection=standard
ARCH=aarch64 build plain
build plain
for form in '2 1' '2 5' '3 5'; do
  read -r version flags <<<"$form"
  cp in/plain-x86_64 "in/version$version.$flags-x86_64"
  "$HERE/tables.py" convert "in/version$version.$flags-x86_64" "$version" "$flags"
done

rewrite_in_all_modes in
for mode in "${MODES[@]}"; do
  expect_report "$mode" 'all(.images[]; .status == "rewritten" and (.warnings | length) == 0)'
  for input in in/*; do
    output=$mode/${input#in/}
    expect_same_rules sframe "$output" "$input" "$output"
    ((checked > copied)) || fail "$output has rows for $checked bytes of copies"
    [ "$mode" != instrument ] || ((pushed)) || fail "no counter of $output uses the stack"
    readelf -lW "$output" | grep -E '^ +[0-9]+ +\.sframe $' >/dev/null || fail "no segment of $output names .sframe"
  done
done
readelf --sframe shuffle/plain-x86_64 >listing
expect_text listing "pc = 0x$(nm shuffle/plain-x86_64 | awk '$3 == "choose" { sub(/^0+/, "", $1); print $1 }'),"

mkdir odd
offset=$((16#$(readelf -SW in/plain-x86_64 | sed -n 's/.* \.sframe .* [0-9a-f]\{16\} \([0-9a-f]*\) .*/\1/p')))
for change in 'version 2 \x09' 'flags 3 \x81' 'unmerged 3 \x00' 'count 8 \xff\xff\xff\xff'; do
  read -r name place bytes <<<"$change"
  cp in/plain-x86_64 "odd/$name"
  printf '%b' "$bytes" | dd of="odd/$name" bs=1 seek=$((offset + place)) conv=notrunc status=none
done
rewrite odd kept shuffle
for reason in 'it has the unknown version 9' 'it has the unknown flags 0x81' 'its linker has not merged' '.sframe is cut short'; do
  expect_text kept.log "its .sframe describes the old code only: $reason"
done
for name in version flags unmerged count; do
  same_behaviour "odd/$name" "kept/$name"
  expect_equal "$(readelf -x .sframe "kept/$name")" "$(readelf -x .sframe "odd/$name")" "the table of $name"
done
