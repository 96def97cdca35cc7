#!/bin/bash
# A loader that remembers answers asks the processor less often, and learns the same of it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/index/scene.bash
. "$HERE/scene.bash"
need qemu-x86_64

mkdir stock
tool strip "$(stock_loader)" -o stock/ld.so
rewrite stock plain optimize 0 'options: {index_symbols: true}'
rewrite stock trapped shuffle 0 'options: {index_symbols: true, trap_old_code: true}'

# features LOADER [EMULATOR...]: but for the words that tell which core it ran on.
features() { "${@:2}" "$1" --list-diagnostics | grep '^x86' | grep -vF 'features[0x0].cpuid[0x1]'; }

# questions LOADER PROCESSOR: qemu logs each instruction once, and then its address whenever it runs.
questions() {
  qemu-x86_64 -cpu "$2" -singlestep -d in_asm,exec,nochain -D log "$1" --version &>/dev/null
  awk -F'[/:]' '/^0x.* cpuid/ { sub(/^0x0*/, "", $1); asks[$1] } /^Trace/ { sub(/^0*/, "", $3); n += $3 in asks }
    END { print n }' log
}

features stock/ld.so >expected
expect_text expected level2_cache_size
features plain/ld.so | cmp - expected
features trapped/ld.so | cmp - expected
# For this one, the loader asks leaf 4.
zhaoxin=Skylake-Server,vendor=CentaurHauls,family=7
for processor in EPYC $zhaoxin Dhyana Opteron_G1 Skylake-Server core2duo qemu64; do
  features stock/ld.so qemu-x86_64 -cpu "$processor" >expected 2>/dev/null
  features plain/ld.so qemu-x86_64 -cpu "$processor" 2>/dev/null | cmp - expected
done
for processor in EPYC $zhaoxin; do
  before=$(questions stock/ld.so "$processor") after=$(questions plain/ld.so "$processor")
  ((after > 0 && after < before)) || fail "$processor is asked $after times, and $before times by the stock loader"
done

manifest stock spoiled optimize 0 'options: {index_symbols: true}'
for fault in question .bfarm.cpuid; do
  FAULT=$fault SITE=0 expect_status 1 "$BUILD/tests/mislinking-bfarm" submit spoiled.json -j1
  expect_report spoiled '.images[0] | .status == "failed" and (.reason | test("stub does not give"))'
done
