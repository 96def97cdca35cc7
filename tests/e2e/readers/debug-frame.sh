#!/bin/bash
# .debug_frame has the right rules at every instruction of the copies, wherever and however it is stored.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$HERE/readers.bash"
need gdb aarch64-linux-gnu-gcc qemu-aarch64
need_machine ptrace

alone=(-g -fno-asynchronous-unwind-tables -fno-unwind-tables)
echo '__asm__(".cfi_sections .eh_frame, .debug_frame");' >both.h
build() { compile "in/$1-$ARCH" "${@:2}" <"$HERE/frames.c"; }
for ARCH in aarch64 x86_64; do
  build alone "${alone[@]}"
  build both -include both.h
done
ARCH=aarch64 build signed "${alone[@]}" -mbranch-protection=standard
build wide "${alone[@]}" -gdwarf64 -fno-dwarf2-cfi-asm -gz
objcopy --strip-debug --keep-section=.debug_frame in/alone-x86_64 kept
objcopy --compress-debug-sections=zlib-gnu kept in/lone-x86_64
build separate "${alone[@]}" -fno-omit-frame-pointer
separate=$(debug_file_of in/usr/lib/debug in/separate-x86_64)
mkdir -p "${separate%/*}"
objcopy --only-keep-debug --compress-debug-sections in/separate-x86_64 "$separate"
strip --strip-debug in/separate-x86_64

rewrite_in_all_modes in 'images: ["*-*"]'
for mode in "${MODES[@]}"; do
  expect_report "$mode" 'all(.images[]; .status == "rewritten" and (.warnings | length) == 0)'
  for input in in/*-*; do
    output=$mode/${input#in/}
    tables=("$input" "$output")
    [[ $input != *separate* ]] || tables=("$separate" "$(debug_file_of "$mode.debug" "$output")")
    expect_same_rules debug-frame "$output" "${tables[@]}"
    [[ $input != *both* ]] || ((checked > copied)) || fail "$output has rules for $checked bytes of copies"
    [ "$mode" != instrument ] || ((pushed)) || fail "no counter of $output uses the stack"
  done

  # From each instruction that runs below main, counters included, gdb must find its way back there.
  cat >steps.gdb <<'END'
break choose
run 6 >/dev/null
while $_isvoid($_exitcode)
  while !$_caller_is("main", 0) && !$_caller_is("main.cold", 0)
    backtrace -1
    stepi
  end
  continue
end
END
  gdb -nx -batch -x steps.gdb "$mode/alone-x86_64" 2>&1 | grep '^#\|^Backtrace' >outermost
  (($(wc -l <outermost) > 100)) || fail "gdb made only $(wc -l <outermost) steps"
  ! grep -v ' in main ' outermost || fail "gdb is lost in $mode/alone-x86_64"
done

mkdir odd
printf '\xff\0\0\0\0\0' >short
objcopy --update-section .debug_frame=short in/alone-x86_64 odd/damaged
rewrite odd warned shuffle
expect_text warned.log '.debug_frame is cut short'
same_behaviour odd/damaged warned/damaged
