#!/bin/bash
# The page in Firefox: those checks in which browsers differ most, or with CHECKS=all every one.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/html/pages.bash
. "$HERE/pages.bash"
need firefox-esr
need_conda geckodriver=0.37.1

make_morning_page
[ "${CHECKS:-}" != all ] || make_other_pages
HOME=$SCRATCH PATH=$CONDA/geckodriver=0.37.1/bin:$PATH /usr/bin/python3 "$HERE/visit.py" firefox "${CHECKS:-few}"
