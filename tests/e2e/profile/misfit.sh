#!/bin/bash
# perf on a host names an output in a chroot by its path there, with no build-id or with that of the
# host's file. Its samples then hardly fit the original, and must not be used for it.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/bin/program
submit 0 shuffled ''
build_id() { report shuffled ".images[0].$1"; }
# The file offset of the last executable segment.
code_in() { tool readelf -lW "$1" | awk '$1 == "LOAD" && / E / { offset = $2 } END { print offset }'; }
main=0x$(tool nm root/bin/program | sed -n 's/ T main$//p')

# record FILE PATH BUILD-ID PERCENT: that share of the samples lies in old code, and the rest in the copies.
record() {
  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$HERE python3 - "$@" "$main" "$(code_in shuffled/bin/program)" <<'END'
import sys
from perf_file import PerfFile

name, path, build_id, percent, old, new = sys.argv[1:]
out = PerfFile()
out.map(1, 1, 1 << 30, 1 << 24, 0, path, bytes.fromhex(build_id))
for i in range(1000):
    out.sample(1, 2, (1 << 30) + (int(old, 0) if i % 100 < int(percent) else int(new, 0) + i % 200))
out.write(name)
END
}

for id in '' "$(build_id build_id)"; do
  for percent in 0 19; do
    record perf.data /bin/program "$id" $percent
    "$BFARM" profile merge --root root -o stored.profile perf.data >/dev/null 2>&1
    for profile in perf.data stored.profile; do
      submit 2 out "mode: \"optimize\", profiles: \"$profile\""
      expect_text stderr "only $percent% of a profile fits this build, so it is not used"
      [ ! -e out/bin/program ] || fail "$profile, which fits $percent%, gave an output"
    done
  done
  record perf.data /bin/program "$id" 20
  submit 0 enough 'mode: "optimize", profiles: "perf.data"'
  expect_image enough bin/program '.status == "rewritten"'
done

# Images that wait for a check, or for their package, give the warning too.
record perf.data /bin/program '' 0
submit 2 out 'mode: "optimize", profiles: "perf.data", check: "true"'
expect_text stderr 'only 0% of a profile fits'

# The host's file may be another build than the original.
sample host-program 1
record perf.data /bin/program "$(tool readelf -n host-program | sed -n 's/.*Build ID: //p')" 0
submit 2 out 'mode: "optimize", profiles: ["perf.data", "host-program"]'
expect_text stderr 'does not fit the build that it names'

# As the warning advises.
record perf.data /bin/program "$(build_id output_build_id)" 0
submit 0 out 'mode: "optimize", profiles: ["perf.data", "shuffled/bin/program"]'
expect_image out bin/program '.status == "rewritten" and .profile.translated'
