#!/bin/bash
# A report follows a package's files through an upgrade, an idle night and a damaged download.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/../packages/common.bash"

# night PROFILE [STATUS]: leaves in `told` what is said of it, against the night before.
night() {
  [ ! -e out.report.json ] || cp out.report.json before.json
  manifest root out optimize 0 "images: [\"*.deb\"], profiles: [\"$1\"], least_gain: 0"
  expect_status "${2:-0}" "$BFARM" submit out.json
  [ -e before.json ] || cp out.report.json before.json
  "$BFARM" report out.report.json --since before.json >told
}

for name in sed grep; do
  install -D /usr/bin/$name $name/bin/$name
  install -D /usr/bin/$name root/bin/$name
  build_package $name $name 1 all
done
python3 "$HERE/upload.py" both.data 0 /bin/sed:900 /bin/grep:300
python3 "$HERE/upload.py" grep.data 0 /bin/grep:300

night both.data
expect_report out '[.images[] | .status, .reason_code] | unique == [null, "rewritten"]'

rm root/sed_1_all.deb
build_package sed sed 2 all
night both.data
expect_equal "$(sed -n '/^Since/,/^$/{/%/p}' told)" '   75.0%  A new build: sed_2_all.deb: replaces sed_1_all.deb'

night grep.data
expect_text told '75.0%  Not seen running: sed_2_all.deb: '

night both.data
truncate -s 3000 root/sed_2_all.deb
night both.data 1
expect_text told '75.0%  Newly failed: sed_2_all.deb: '
expect_text told '/bin/sed: unless it is in a package that could not be opened'
! grep 'No longer in the batch' told || fail "the files of a damaged package are said to have left"
