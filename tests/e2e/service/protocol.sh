#!/bin/bash
# The socket speaks what schemas/service.schema.json says, and survives what it does not say.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/service/common.bash
. "$TESTS/e2e/service/common.bash"

compile_specimen in/program
manifest in out shuffle
/usr/bin/python3 "$HERE/protocol.py" "$BFARM" "$REPOSITORY/schemas/service.schema.json"
