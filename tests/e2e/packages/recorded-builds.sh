#!/bin/bash
# perf.data names builds that lie only in packages: those of the pool, and those of earlier nights.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/rpm.bash"
need dpkg-deb apt-ftparchive python3

# record FILE PROGRAM: samples all over its two jobs, or their copies, as if it were /usr/bin/jobs.
record() {
  PYTHONPATH=$TESTS/e2e/profile python3 -B - "$1" "$(tool readelf -n "$2" | sed -n 's/.*Build ID: //p')" \
    "$(tool objdump -dF "$2" | sed -nE 's/^[0-9a-f]+ <(first|second)_job> \(File Offset: (.*)\):$/\2/p')" <<'END'
import sys
from perf_file import PerfFile

name, build_id, offsets = sys.argv[1:]
out = PerfFile()
out.map(1, 1, 1 << 30, 1 << 24, 0, "/usr/bin/jobs", bytes.fromhex(build_id))
for i in range(1000):
    out.sample(1, 2, (1 << 30) + int(offsets.split()[i % 2], 0) + i // 2 % 40)
out.write(name)
END
}

# pack_FORMAT VERSION puts ./jobs into ./root, and unpack_FORMAT FILE prints the program.
pack_deb() {
  cp -r jobs tree
  mkdir tree/DEBIAN
  printf '%s\n' 'Package: jobs' "Version: $1" 'Architecture: all' 'Maintainer: none' 'Description: a test' >tree/DEBIAN/control
  dpkg-deb -Zgzip -b tree "root/jobs_$1_all.deb" >/dev/null
  rm -r tree
}
unpack_deb() { dpkg-deb --fsys-tarfile "$1" | tar -xO ./usr/bin/jobs; }
pack_rpm() { build_rpms jobs "$1" <<<$'%files\n/usr/bin/jobs'; }
unpack_rpm() { rpm2archive - <"$1" | tar -xzO ./usr/bin/jobs; }
pack_tar() {
  PYTHONPATH=$TESTS/e2e/containers python3 -B -c 'from images import *; oci([tree("jobs")]).write("root/jobs.tar")'
}
unpack_tar() {
  tar -xOf "$1" "$(tar -xOf "$1" "$(tar -xOf "$1" index.json | jq -r '"blobs/sha256/" + .manifests[0].digest[7:]')" |
    jq -r '"blobs/sha256/" + .layers[-1].digest[7:]')" | gzip -dc | tar -xO --wildcards '*usr/bin/jobs'
}

for version in 1 2; do
  compile "version$version" "-DSALT=$version" -Wl,--build-id <"$HERE/two-jobs.c"
done
record stock.data version1

# release VERSION: adds it to the pool.
release() { install -D "version$1" jobs/usr/bin/jobs && "pack_$format" "$1"; }
# night PROFILE CONDITION: that holds for the profile of the newest program.
night() {
  submit 0 out "mode: \"optimize\", profiles: \"$1\", least_gain: 0, options: {eager: true}, repository: $repository"
  expect_report out "[.images[] | select(.package)] | last | .status == \"rewritten\" and (.profile | .samples == 1000 and $2)"
}

for kind in deb:false deb:true rpm:false tar:false; do
  format=${kind%:*} repository=${kind#*:}
  rm -rf root out out.*
  mkdir root
  release 1
  night stock.data '(.stale or .translated | not)'
  "unpack_$format" out/jobs*."$format" >deployed
  record deployed.data deployed
  # A repository keeps the packages of earlier nights too.
  if $repository; then
    submit 0 out 'repository: true'
  fi
  # The update replaces the original, so only the old output has its code.
  rm root/*
  release 2
  night deployed.data '.translated and .stale and .matched > 0.9'

  # With the update beside it, the original itself has the fingerprints.
  if [ "$format" != tar ]; then
    rm -r out
    repository=false
    release 1
    night stock.data '.stale and .matched > 0.9'
  fi
done

# An output of a package that is still in the pool, and then that output once it is damaged.
format=deb repository=false
rm -r root/* out
release 1
night stock.data true
unpack_deb out/*.deb >deployed
record deployed.data deployed
night deployed.data '.translated and (.stale | not)'
truncate -s 1000 out/*.deb
submit 2 out 'mode: "optimize", profiles: "deployed.data"'
expect_text stderr 'recorded on another build'
