# shellcheck shell=bash
# Builds in/program, counts a run of it into counts/, and optimizes it into out/.
prepare_subject() {
  compile in/program -g <"$HERE/subject.c"
  rewrite in counting instrument
  mkdir counts
  BFARM_PROFILE_DIR=$PWD/counts run counting/program >/dev/null
  rewrite in out optimize 0 'profiles: ["counts"]'
}

# ask NAME ARGUMENT...: keeps the answer of `bfarm inspect --json` in NAME.answer.
ask() { "$BFARM" inspect --json "${@:2}" >"$1.answer"; }

# expect_answer NAME CONDITION
expect_answer() { jq -e "$2" "$1.answer" >/dev/null || fail "$1 denies $2: $(jq -c . "$1.answer" | head -c 2000)"; }

# address_of FILE SYMBOL
address_of() { tool nm "$1" | sed -nE "s/^0*(\w+) . $2\$/0x\1/p"; }

check_functions() {
  ask trial in/program counts --function classify
  expect_answer trial '.function | .status == "moved" and .entries == 1000'
  expect_answer trial '[.function.before[] | select(.target_name == "rare") | .count] == [10]'
  expect_answer trial '[.function.before[] | select(.target_name == "never") | .count] == [0]'
  expect_answer trial '[.function.hot[] | select(.target_name == "rare") | .count] == [10]'
  expect_answer trial '.function | all(.hot[]; .target_name != "never")'

  # The trial shows the very code that the batch wrote.
  ask real out/program counts --original in/program --function "$(address_of in/program classify)"
  expect_equal "$(jq .function real.answer)" "$(jq .function trial.answer)" "the output's listing"
  ask alone out/program --function classify
  expect_equal "$(jq -c '[.function.hot[].bytes]' alone.answer)" "$(jq -c '[.function.hot[].bytes]' real.answer)"
  expect_answer alone '.function.before[0] | .patch == "entry" and .target_name == "classify"'

  tool objdump --disassemble=classify --no-show-raw-insn in/program | sed -nE 's/^ +(\w+):.*/0x\1/p' >expected
  jq -r '.function.before[].address' trial.answer | diff expected - || fail "objdump has other instructions"

  ask skipped in/program --function reads_pc
  expect_answer skipped '.function | .status == "skipped" and .reason == "reads-own-pc" and .before != []'
  ask idle in/program counts --function never
  expect_answer idle '.function | .status == "movable" and .entries == 0 and .hot == null'
  ask counted counting/program --function classify
  expect_answer counted 'any(.function.hot[]; .kind == "counter")'
}
