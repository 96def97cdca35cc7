#!/bin/bash
# What a file is, and how it was or would be rewritten, agrees with the report of a batch.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/inspect/common.bash
. "$HERE/common.bash"

prepare_subject
ask plain in/program
expect_answer plain '.rewritten == false and .trial.status == "rewritten" and .debug_information == "present"'
expect_answer plain "[.trial.skips[] | [.address, .reason]] == [[\"$(address_of in/program reads_pc)\", \"reads-own-pc\"]]"

ask profiled in/program counts
figures='[.functions, .figures.hot_bytes, .figures.taken_branches_after, .figures.heat_after]'
expect_equal "$(jq -c ".trial | $figures" profiled.answer)" "$(report out ".images[0] | $figures | tojson")"

ask output out/program
expect_equal "$(jq -c '[.build_id, (.output | .original_build_id, .functions, .hot_bytes, .mode)]' output.answer)" \
  "$(report out '.images[0] | [.output_build_id, .build_id, .functions.rewritten, .figures.hot_bytes, "optimize"] | tojson')"
tool strip -o stripped counting/program
expect_status 0 "$BFARM" inspect stripped
expect_text stdout 'It was instrumented by bfarm'

cp in/program appended
echo payload >>appended
expect_status 0 "$BFARM" inspect appended
expect_text stdout 'bfarm would refuse it: it has 8 bytes of payload'
head -c 5000 in/program >short
expect_status 1 "$BFARM" inspect short
expect_status 1 "$BFARM" inspect out.json
expect_text stderr 'out.json: it is not an ELF'
compile other <<<'int main(void) { return 0; }'
expect_status 1 "$BFARM" inspect other counts
expect_text stderr 'no counts for other'

/usr/bin/python3 "$TESTS/e2e/batch/validate.py" "$REPOSITORY/schemas/inspect.schema.json" ./*.answer
