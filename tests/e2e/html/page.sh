#!/bin/bash
# The page in Chromium: of real batches, and of 10,000 images with hostile names.
# SCREENSHOTS=FOLDER keeps pictures of it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/html/pages.bash
. "$HERE/pages.bash"
need chromium chromedriver

make_morning_page
make_other_pages
/usr/bin/python3 "$HERE/visit.py" chromium all
