#!/bin/bash
# By dpkg's own order, outputs lie between the original and its updates, and only one is optimized.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"

# ascending VERSION...
ascending() {
  while (($# > 1)); do
    dpkg --compare-versions "$1" lt "$2" || fail "$1 does not sort below $2"
    shift
  done
}

sample tool/bin/tool
package tool gzip
rm root/*
originals=(1.0-1 1.0 1.0-1ubuntu1 1.0-1+deb12u1 1.0-1~bpo12+1 1.0+dfsg 1.0-1ubuntu)
for version in "${originals[@]}"; do
  sed -i "s/^Version: .*/Version: $version/" tool/DEBIAN/control
  dpkg-deb -Znone -b tool root >/dev/null
done
submit 0 shuffled ''
submit 0 instrumented 'mode: "instrument"'
dpkg-deb -x instrumented/tool_1.0-1bfarm1~instrumented_all.deb counting
mkdir counts
BFARM_PROFILE_DIR=$PWD/counts counting/bin/tool >/dev/null
submit 0 optimized 'mode: "optimize", profiles: "counts", least_gain: 0'
expect_report optimized '.warnings == []'

# version_in OUTPUT ORIGINAL: on which the report, the file's name and its control file agree.
version_in() {
  local version
  version=$(report "$1" ".images[] | select(.path == \"tool_$2_all.deb\") | .output_version")
  expect_equal "$(dpkg-deb -f "$1/tool_${version}_all.deb" Version)" "$version"
  echo "$version"
}
for version in "${originals[@]}"; do
  optimized=$(version_in optimized "$version")
  for mode in instrumented shuffled; do
    expect_equal "$(version_in $mode "$version")" "$optimized~$mode"
    ascending "$version" "$optimized~$mode" "$optimized"
  done
  for update in build1 ubuntu0.1 ubuntu1 +b1 +deb12u1 +esm1 +nmu1 .1 1; do
    ascending "$optimized" "$version$update"
  done
done

# dpkg says which suffixes are to be rejected, and which deserve a warning.
for suffix in '~local' 0 00 '0~1' 0a 1 a A9 b bfarm2 build build1 'build1~' build01 c +0bfarm1 +bfarm1 .0 + z; do
  members="images: \"tool_1.0-1_all.deb\", version_suffix: \"$suffix\""
  if dpkg --compare-versions "1.0-a$suffix" le 1.0-a; then
    submit 2 own "$members"
    expect_text stderr 'would not sort above its original'
    continue
  fi
  submit 0 own "$members"
  hides=true
  if dpkg --compare-versions "1.0-1$suffix" lt 1.0-1build1; then hides=false; fi
  expect_report own "(.warnings | any(test(\"can hide an update\"))) == $hides"
done
