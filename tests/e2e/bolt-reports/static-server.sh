#!/bin/bash
# BOLT asserts "CFI pointing to unknown instruction" on static x86-64 programs, both when it reads a
# profile and when it instruments. bfarm skips only what it cannot decode, and names it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

[ -e /usr/lib/x86_64-linux-gnu/libcrypto.a ] || skip 'static x86-64 libraries are not installed'
compile_cxx in/server -O1 -w -static -pthread -lsqlite3 -lcrypto <"$HERE/server.cc" 2>link.log

rewrite in instrumented instrument
# The C library's signal trampoline and debugger hooks stay where they are in any program. So do its
# character conversions in a static one, since they call a profiler that tests their return addresses.
address=0x$(tool nm in/server | sed -n 's/^0*\(.*\) t undecodable$/\1/p')
expect_report instrumented '.images[0].skips | map(select(.reason | IN("signal-frame", "debugger-hook") | not)) |
  map(select(.reason != "return-address-used" or
    (.name | test("gconv|codecvt|wc|mb|iconv|derivation|find_module") | not))) |
  map([.address, .reason]) == [["'"$address"'", "undecodable"]]'
mkdir counts
BFARM_PROFILE_DIR=$PWD/counts same_behaviour in/server instrumented/server

"$BFARM" profile convert --to fdata --image in/server counts/* -o counts.fdata
grep -qE ' 1 outgrown/1 0 0 100$' counts.fdata || fail 'the profile lacks the 100 requests'
rewrite in optimized optimize 0 'profiles: ["counts"]'
expect_report optimized '.images[0].functions.rewritten > 300'
same_behaviour in/server optimized/server
