#!/bin/bash
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need aarch64-linux-gnu-gcc qemu-aarch64
ARCH=aarch64
# shellcheck source=tests/e2e/index/bindings.bash
. "$HERE/bindings.bash"
