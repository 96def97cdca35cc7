#!/bin/bash
# With each switch on and with it off, the program does its work, and the output shows the switch's
# effect only when it is on. A switch KEY needs a function shows_KEY OUTPUT, or this test fails.
# shellcheck disable=SC2317 # Functions are called by computed names.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

compile in/libwork.so -shared -fPIC -s <<'C'
int step(int x) { return x + 1; }
int twice(int x) { return step(step(x)) ^ 1; }
C
compile interposer.so -shared -fPIC <<<'int step(int x) { return x * 10; }'
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
compile in/named "$HERE/subject.s" -Lin -lwork -Wl,-rpath,'$ORIGIN' <<'C'
#include <stdio.h>
#include <stdlib.h>
#define HOT(X) X(detour) X(triangle) X(diamond) X(long_sequel) X(short_sequel) X(padded) X(hopping) X(leaving) \
  X(calls_leaf) X(calls_leaf_pointer) X(calls_library) X(switching) X(two_stretches) X(threaded)
#define DECLARE(name) unsigned name(int);
HOT(DECLARE) DECLARE(seldom_calls_leaf) DECLARE(twice)
__attribute__((noipa)) unsigned threaded(int x) {
  static void *const labels[] = {&&add, &&mix, &&stop};
  void *volatile code[] = {labels[x & 1], labels[x >> 1 & 1], labels[x >> 2 & 1], labels[2]};
  void *volatile *next = code;
  unsigned sum = 1;
  goto **next++;
add: sum = twice(twice(sum * 1237 + x)); goto **next++;
mix: sum ^= sum * 4321 >> 3; goto **next++;
stop: return sum + 1000;
}
// Calls through these are too varied to be inlined or promoted.
#define NAME(name) name,
static unsigned (*volatile const functions[])(int) = {HOT(NAME)};
int main(int count, char **arguments) {
  unsigned sum = 0;
  for (int i = atoi(arguments[1]); i < 100000; i++)
    for (size_t j = 0; j < sizeof functions / sizeof *functions; j++)
      sum = sum * 31 + functions[j](i);
  unsigned (*volatile seldom)(int) = seldom_calls_leaf;
  printf("%u\n", sum + seldom(1));
}
C
tool strip in/named -o in/program
tool objcopy --remove-section .note.gnu.build-id in/named # So that each has counts of its own.

declare -A address size
while read -r name _ value length; do
  address[$name]=$((0x$value)) size[$name]=$((0x${length:-0}))
done < <(tool nm --defined-only --portability in/named)

# copy_of OUTPUT FUNCTION CONDITION [PROGRAM]: the condition is on what `inspect` says, with numbers
# for addresses. $at has the symbols, and `place` finds an original's copy in the hot part.
symbols=$(for name in "${!address[@]}"; do echo "{\"$name\": ${address[$name]}}"; done | jq -s add)
copy_of() {
  "$BFARM" inspect "$1/${4:-program}" --function "$(printf %#x "${address[$2]}")" --json >copy.json
  jq -e '.function.status == "moved"' copy.json >/dev/null || fail "$1 has no copy of $2"
  jq --argjson at "$symbols" '
    def number: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + $c - (if $c > 96 then 87 else 48 end));
    def copies($original): .hot | map(select(.original == $original and .kind == "copy"));
    def inlines: any(.hot[]; .inlined_at and .kind == "copy");
    def place($original): copies($original)[0].address // error("no copy");
    .function | .cold //= [] | walk(if type == "string" and test("^0x") then number else . end) | '"$3" copy.json
}
holds() {
  local answer
  answer=$(copy_of "$@") || fail "cannot tell $3"
  [ "$answer" = true ]
}
start_of() { copy_of "$1" "$2" '.hot[0].address'; }
summary() { "$BFARM" inspect "$1/program" --json | jq -e ".output | $2" >/dev/null; }

# shellcheck disable=SC2016 # These are jq's variables.
{
  shows_reorder_blocks() { holds "$1" detour 'place($at.usual) < place($at.unusual)'; }
  shows_ext_tsp() { holds "$1" triangle 'place($at.side) < place($at.apex)'; }
  shows_duplicate_tails() { holds "$1" diamond 'copies($at.tail) | length == 2'; }
  shows_split_functions() { holds "$1" long_sequel 'any(.cold[]; .original == $at.early_error)'; }
  shows_leave_cold_code() { holds "$1" short_sequel 'all(.hot[], .cold[]; .original != $at.late_error)'; }
  shows_remove_nops() { holds "$1" padded 'copies($at.padding) == []'; }
  shows_thread_jumps() { holds "$1" hopping 'all(.hot[]; .text | startswith("jmp") | not)'; }
  shows_conditional_tail_calls() { holds "$1" leaving 'all(.hot[]; .text | startswith("jmp") | not)'; }
  shows_bypass_plt() { holds "$1" calls_library 'any(.hot[]; .text | test("^call .*rip"))'; }
  shows_inline_calls() { holds "$1" calls_leaf inlines; }
  shows_promote_calls() { holds "$1" calls_leaf_pointer inlines; }
  shows_eager() { holds "$1" seldom_calls_leaf inlines; }
  shows_keep_breakpoints() { holds "$1" calls_leaf 'inlines | not' named; }
  shows_promote_cases() { holds "$1" switching 'any(.hot[]; .kind == "guess")'; }
  shows_clone_jump_tables() { holds "$1" switching 'any(.hot[], .cold[]; .kind == "dispatch")'; }
  shows_atomic_counters() { holds "$1" detour 'any(.hot[]; .text | startswith("lock"))'; }
}
shows_trap_old_code() { summary "$1" '.patches | .trap > 0'; }
shows_align_code() {
  local name
  for name in detour triangle diamond padded hopping leaving; do
    (($(start_of "$1" $name) % 64 == 0)) || return
  done
  # shellcheck disable=SC2016 # This is jq's variable.
  holds "$1" two_stretches 'place($at.second_stretch) % 64 == 0'
}
shows_order_functions() {
  local name
  for name in leaf detour triangle diamond long_sequel short_sequel leaving framed switching; do
    start_of "$1" $name
  done >starts
  ! sort -nC starts
}
shows_huge_pages() { tool readelf -lW "$1/program" | awk '$1 == "LOAD" && $NF == "0x200000" { n++ } END { exit !n }'; }
shows_redirect_pointers() { tool nm "$1/libwork.so" | grep -q " step.gate$"; }
shows_bind_locally() { [ "$(LD_PRELOAD=$PWD/interposer.so "$1/program" 0)" = "$(in/program 0)" ]; }

# is_patched OUTPUT FUNCTION: its old code has changed, other than by the jump at its entry.
is_patched() {
  local jump_size=5 file
  for file in in "$1"; do
    tool objdump -s --start-address=$((address[$2] + jump_size)) --stop-address=$((address[$2] + size[$2])) \
      "$file/program" | grep '^ ' >"$file.bytes" || fail "$file/program lacks $2"
  done
  ! cmp -s in.bytes "$1.bytes"
}
shows_retarget_calls() { is_patched "$1" calls_leaf; }
first_instruction() { tool objdump -d --start-address="${address[$2]}" "$1/program" | grep -m1 '^ .*:'; }
shows_spare_entries() {
  [[ $(first_instruction "$1" calls_leaf) == *jmp* && $(first_instruction "$1" padded) != *jmp* ]]
}
shows_redirect_labels() { is_patched "$1" threaded; }
# Only a loader shows these, so one is rewritten with the same options, and perhaps one more.
indexes_loader() {
  mkdir -p loader
  cp -L "$(ldd in/program | grep -o '/.*/ld-[^ ]*')" loader/ld.so
  JOBS=1 rewrite loader "$1-loader" optimize 0 "options: $(jq -c ".options + {${2:+$2: true}}" "$1.json")"
  grep -qsF .bfarm.text.index "$1-loader/ld.so"
}
shows_index_symbols() { indexes_loader "$1"; }
shows_remember_cpuid() { indexes_loader "$1" index_symbols && grep -qF .bfarm.text.cpuid "$1-loader/ld.so"; }
shows_check_index() { indexes_loader "$1"; }

# The library has many symbols, and many relocations that are not sorted.
compile in/libtables.so -shared -fPIC -s -DNO_THREADS -fuse-ld=gold -Wl,-z,nocombreloc -nostartfiles -fno-toplevel-reorder \
  "$TESTS/e2e/start-up/library.c" \
  <<<'unsigned work(int); __attribute__((constructor)) static void start(void) { work(1); }'
has_new_tables() { report "$1" "any(.images[]; .tables.$2 > 0)" | grep -q true; }
shows_pack_relocations() { has_new_tables "$1" packed_relocations; }
shows_assume_new_glibc() { has_new_tables "$1" packed_relocations; }
shows_merge_relocations() { has_new_tables "$1" merged_lookups; }
shows_widen_filters() { has_new_tables "$1" filter_bytes_after; }

# A switch is tried when optimizing from counts, unless it has a line here.
declare -A members=(
  [atomic_counters]='mode: "instrument", profiles: []'
  [pack_relocations]='overrides: [{images: "*.so", options: {assume_new_glibc: true}}]'
  [retarget_calls]='profiles: ["samples"], images: ["program"]'
)
{
  echo "E cpu-clock"
  printf 'S %x 50\n' "${address[leaf]}"
  for name in detour triangle diamond padded hopping leaving framed calls_leaf switching; do
    printf 'S %x 1\n' "${address[$name]}"
  done
} >samples

rewrite in counting instrument
mkdir counts
for program in program named; do
  BFARM_PROFILE_DIR=$PWD/counts LD_PRELOAD=$PWD/counting/libtables.so "counting/$program" 0 >/dev/null
done

# build OUTPUT KEY OPTIONS
build() {
  JOBS=1 rewrite in "$1" optimize 0 "profiles: [\"counts\"], options: {$3}, ${members[$2]:-}"
  expect_report "$1" 'all(.images[]; .status == "rewritten" and .functions.skipped == 0)'
  cp -n in/libwork.so "$1"
  same_behaviour in/program "$1/program" -1000
}
build defaults none ''
for key in $(report defaults '.options | keys_unsorted[]'); do
  declare -F "shows_$key" >/dev/null || fail "the switch $key has no check"
  for value in true false; do
    output=$key-$value
    if [ "$(report defaults ".options.$key")" = $value ] && [ -z "${members[$key]:-}" ]; then
      output=defaults
    else
      build "$output" "$key" "$key: $value"
    fi
    shown=true
    "shows_$key" "$output" || shown=false
    expect_equal $shown $value "whether $output shows the effect of $key"
  done
done
