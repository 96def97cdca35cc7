#!/bin/bash
# C++ with DWARF is inlined too, and gdb finds the inlined calls by every spelling of their names.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb g++ clang++ dwz llvm-dwarfdump llvm-symbolizer eu-addr2line lldb dpkg-deb
need_machine ptrace

cp "$HERE"/{methods.h,methods.cc,users.cc} .
mkdir -p in/usr/lib/debug/.dwz
g++ -O2 -gdwarf-5 users.cc methods.cc -o in/gcc
clang++ -O2 -gdwarf-5 users.cc methods.cc -o in/clang
g++ -O2 -g1 users.cc methods.cc -o in/terse
g++ -O2 -gdwarf-4 -fdebug-types-section users.cc methods.cc -o in/types
# As in a distribution: a separate debug file, whose classes dwz has moved to a third file.
g++ -O2 -gdwarf-4 users.cc methods.cc -o in/dwz
cp in/dwz sibling
dwz -m in/usr/lib/debug/.dwz/shared -M ../../.dwz/shared in/dwz sibling
old=$(debug_file_of in/usr/lib/debug in/dwz)
mkdir -p "$(dirname "$old")"
objcopy --only-keep-debug --compress-debug-sections in/dwz "$old"
strip in/dwz

images='images: ["gcc", "clang", "dwz", "terse", "types"]'
rewrite in counting instrument 0 "$images"
for name in gcc clang dwz terse types; do
  BFARM_PROFILE_DIR=$PWD/counts counting/$name >/dev/null
done
optimize() { rewrite in out optimize 0 "$images"', profiles: ["counts"], options: {eager: true}'; }
optimize
ln -s "$PWD/in/usr/lib/debug/.dwz" out.debug/
folders=$PWD/out.debug:$PWD/in/usr/lib/debug

cat >names <<'END'
price
shop::price(long)
_ZN4shop5priceEd
shop::label
shop::label[abi:cxx11](int)
shop::Cart::Cart
_ZN4shop4CartC1Ei
Cart::~Cart
shop::Cart::count
shop::Cart::count() const
shop::Cart::padded
Cart::weight
shop::Cart::operator<
shop::Cart::operator unsigned long
-qualified shop::Cart::Wheel::turn
shop::Box<unsigned long, 4ul>::get
shop::Box::get
shop::advance<4ul>
advance
shop::hidden
local
(anonymous namespace)::local(long)
fixed(int)
_ZL5fixedi
unnamed<4ul>
plain(int)
shop::Clerk::Clerk
END
grep -n '// STOP$' methods.h methods.cc users.cc | cut -d: -f1,2 | cat names - >breakpoints

# locations PROGRAM [COMMAND]: sets each breakpoint in symbols that were just loaded.
locations() {
  local name commands=()
  while read -r name; do
    commands+=(-ex file -ex "file $1" -ex "${2:-echo}" -ex "break $name" -ex delete)
  done <names
  gdb -nx -batch -iex "set debug-file-directory $folders" "${commands[@]}" 2>&1 |
    sed -nE 's/^Breakpoint .*\(([0-9]+) locations\)$/\1/p; t; s/^Breakpoint .*/1/p; s/^Function .* not defined.*/0/p' |
    paste - names
}

# expect_indexed PROGRAM: gdb reads a unit only if its index has the name there.
expect_indexed() {
  locations "$1" >indexed
  locations "$1" 'maintenance expand-symtabs' >all
  cmp -s indexed all || fail "gdb's index lacks names of $1: $(diff indexed all)"
}

# expect_same_stops NAME
expect_same_stops() {
  APART=1 "$HERE/gdb-stops.py" breakpoints "$folders" "in/$1" "out/$1" >differences
  read -r stops agreeing lost differing < <(tail -n 1 differences)
  ((stops > 200 && agreeing > 5 * lost && differing == 0)) || fail "$1: $(cat differences)"
}

# inlined_in PROGRAM DWARF: the innermost functions in inlined code.
inlined_in() {
  "$COMPARE" inlined "$1" | llvm-symbolizer --obj="$2" | awk -v RS= -F'\n' 'NF > 2 { print $1 }' | sort -u
}

for name in gcc clang dwz; do
  same_behaviour in/$name out/$name
  expect_indexed out/$name
  (($(awk '$1 > 1' all | wc -l) >= 22)) || fail "too little of $name is inlined: $(cat all)"
  expect_same_stops $name
done
# gdb 13 would crash on an annex there.
expect_same_stops types
# Only linkage names tell of classes there.
expect_equal "$(locations out/terse | awk '$2 == "shop::Cart::padded" { print $1 }')" 3 "the places of an inline method"

for name in gcc clang; do
  expect_no_new_errors in/$name out/$name
  inlined_in out/$name out/$name >inlined
  for callee in 'shop::price(long)' 'shop::Cart::Cart(int)' 'shop::Cart::weight(int) const' \
    'shop::Box<unsigned long, 4ul>::get(int) const' '(anonymous namespace)::local(int)'; do
    expect_text inlined "$callee"
  done
  # Names are looked up from the function's own namespace and unit.
  expect_equal "$(session out/$name -ex 'break shop::hidden' -ex run -ex 'print secret' -ex 'print limit' \
    -ex up -ex 'print own' -ex 'print rate' -ex 'print opening' -ex 'print this->total == total' |
    sed -n 's/^\$. = //p' | xargs)" '41 42 43 44 45 true' "what $name prints"
  expect_equal "$(lldb --batch --no-lldbinit -o 'breakpoint set -G true -n price' \
    -o run -o 'breakpoint list -b' out/$name 2>&1 | sed -nE 's/^1: .*hit count = ([0-9]+).*/\1/p')" 24 "lldb's stops in $name"
done
expect_same_frames out/gcc
cp out/gcc with-index
gdb-add-index with-index
expect_indexed with-index

# A debug package serves as well, with the dwz file in it.
mkdir -p program/DEBIAN symbols/DEBIAN pool
cp in/dwz program/
cp -r in/usr symbols/
for name in program symbols; do
  printf '%s\n' "Package: $name" 'Source: program' 'Version: 1' 'Architecture: all' 'Maintainer: none' 'Description: a test' >$name/DEBIAN/control
  dpkg-deb -Znone -b $name pool >/dev/null
done
rewrite pool packages optimize 0 'profiles: ["counts"], options: {eager: true}, least_gain: 0'
dpkg-deb --fsys-tarfile packages/program_*.deb | tar -xO ./dwz | cmp - out/dwz

# Without the dwz file, the class of `padded` is unknown. What holds it is left alone.
mv in/usr/lib/debug/.dwz/shared .
optimize
mv shared in/usr/lib/debug/.dwz
expect_indexed out/dwz
expect_equal "$(awk '$2 == "Cart::weight" { print $1 }' all)" 1 "the places of a method without the dwz file"

# A damaged one is as good as none.
shared=in/usr/lib/debug/.dwz/shared
mv out/dwz without
objcopy --remove-section .debug_abbrev --update-section .debug_info=names $shared
optimize
same_behaviour in/dwz out/dwz
cmp -s without out/dwz || fail "a damaged dwz file changes the code"
