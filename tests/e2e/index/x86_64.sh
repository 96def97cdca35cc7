#!/bin/bash
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

ARCH=x86_64
# shellcheck source=tests/e2e/index/bindings.bash
. "$HERE/bindings.bash"
