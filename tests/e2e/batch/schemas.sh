#!/bin/bash
# Manifests and reports are what their schemas and the manual say.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/good
head -c 2000 root/good >root/cut
cp root/good $'root/odd\xff'
compile root/object.o -c <<<'int f(void) { return 1; }'
submit 1 out 'images: [".", "object.o"], overrides: [{images: "good", skip_functions: "mix"}]'
expect_report out '.summary == {rewritten: 2, unchanged: 0, refused: 1, failed: 1}'
expect_valid report out.report.json
expect_valid manifest out.json
report out .options >defaults.json
/usr/bin/python3 "$HERE/manifest-schema.py" "$BFARM" "$REPOSITORY"
