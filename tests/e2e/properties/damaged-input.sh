#!/bin/bash
# Every parser accepts sound input, and survives damaged copies of it, some of which it rejects.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need {x86_64,aarch64}-linux-gnu-g++ clang zstd rpmbuild
# msgpack-c asks for room for as many items as an array claims, and copes with a refusal.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:allocator_may_return_null=1:max_allocation_size_mb=1025
BFARM_SHARED=$SHARED "$TESTS/fuzz/seeds" "$BFARM" seeds
for target in unwind:1000 exceptions:3000 map:2000 image:60 dwarf:200 perf:150 profile:300 stored:500 wire:100 manifest:500 rpm:150 layer:150; do
  mutations=${target#*:}
  target=${target%:*}
  files=(seeds/"$target"/*)
  [ "$target" != perf ] || [ -e "${files[0]}" ] || machine_has 'perf events' perf.data || continue
  FUZZ_SEEDS=seeds FUZZ_TARGET=$target "$BUILD/tests/mutate" "$mutations" "${files[@]}" >accepted || fail "the $target parser crashed"
  read -r sound damaged <accepted
  ((sound > 0)) || fail "no sound input of $target is accepted"
  ((damaged < mutations * ${#files[@]})) || fail "every damaged input of $target is accepted"
done
