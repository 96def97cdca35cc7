#!/bin/bash
# Outputs run after newer versions of patchelf have edited them, and after strip too.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/patchelf.bash
. "$HERE/patchelf.bash"

for version in 0.17.2 0.19.2; do
  need_conda patchelf=$version
  check_patchelf "$CONDA/patchelf=$version/bin/patchelf"
done
