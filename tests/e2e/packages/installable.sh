#!/bin/bash
# What could be installed before can be installed beside the outputs.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"
need apt-get apt-ftparchive

# With a database of its own, the root is the only system that bfarm asks.
mkdir -p root/var/lib/{dpkg,apt/lists} twin/usr/lib/i386 headers/usr/include
touch root/var/lib/dpkg/status twin/usr/lib/i386/data
sample library/usr/lib/amd64/tool
sample compiler/usr/bin/compiler 1
build_package library library 1.0-1 amd64 'Multi-Arch: same'
build_package compiler compiler 1:1.0-1 amd64
released() { report out '[.images[] | .output // empty] | join(" ")'; }
new=1.0-1bfarm1~shuffled

submit 0 out ''
expect_report out '.warnings | any(test("one architecture alone"))'
submit 0 out 'architectures: "amd64"'
expect_report out '.warnings == [] and .packages.rewritten == 2'
submit 0 out 'architectures: ["amd64", "i386"]'
expect_equal "$(released)" "compiler_1:${new}_amd64.deb"
expect_image out library_1.0-1_amd64.deb '.reason | test("for i386 is not among")'
printf 'amd64\ni386\n' >root/var/lib/dpkg/arch
submit 0 out ''
expect_equal "$(released)" "compiler_1:${new}_amd64.deb"

# Only a bound that the new version would cross counts, in the pool or in apt's lists.
build_package headers headers 1.0-1 all 'Breaks: compiler (<< 1:1.0-1), compiler (>> 1:1.0-1+), compiler (>= 2:0)'
submit 0 out ''
expect_equal "$(released)" "compiler_1:${new}_amd64.deb"
printf 'Package: a\n\nPackage: listed\nConflicts: x,\n compiler:any(>>1:1.0-1)\n' | gzip >root/var/lib/apt/lists/a_Packages.gz
submit 0 out ''
expect_image out compiler_1:1.0-1_amd64.deb '.reason | test("^listed could not")'
printf 'Package: heir\nReplaces: compiler (<= 1:1.0-1)\n' >root/var/lib/dpkg/status
submit 0 out ''
expect_image out compiler_1:1.0-1_amd64.deb '.reason | test("^heir could not")'
rm root/var/lib/apt/lists/*
: >root/var/lib/dpkg/status
build_package headers headers 1.0-1 all 'Breaks: compiler (>> 1:1.0-1)'
submit 0 out ''
expect_equal "$(listing out)" ''

build_package twin library 1.0-1 i386 'Multi-Arch: same'
submit 0 out 'overrides: [{images: "*_i386.deb", exclude: true}]'
expect_image out library_1.0-1_amd64.deb '.reason | test("i386.deb is excluded")'

# Twins move together, whichever parts their names would fall to.
(cd root && apt-ftparchive packages . >Packages)
printf 'deb [trusted=yes] file:%s ./\n' "$SCRATCH/root" "$SCRATCH/out" >sources.list
for seed in 1 2; do
  manifest root out shuffle $seed 'repository: true'
  for part in 1 2 3 4 5; do expect_status 0 "$BFARM" submit out.json --part $part/5; done
  expect_status 0 "$BFARM" merge-reports out.json --parts 5
  expect_equal "$(released)" "library_${new}_amd64.deb library_${new}_i386.deb"
  expect_image out library_1.0-1_i386.deb .original_files
  scratch_apt update
  scratch_apt install library library:i386 compiler headers
  expect_equal "$(installed_version library:i386)" $new
  same_behaviour library/usr/lib/amd64/tool installed/usr/lib/amd64/tool
  new=1.0-1bfarm1.2~shuffled
done
