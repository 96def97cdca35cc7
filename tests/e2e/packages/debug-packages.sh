#!/bin/bash
# A debug package in the pool serves its sibling, and one that fits the output comes out.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"
need apt-get apt-ftparchive gdb objcopy readelf
need_machine ptrace

id_of() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }
mkdir -p tool/usr/bin
ids=()
for name in tool other; do
  cc -O2 -g -Wl,--build-id -DSALT=${#name} -o tool/usr/bin/$name "$TESTS/e2e/batch/sample.c"
  id=$(id_of tool/usr/bin/$name)
  ids+=("$id")
  mkdir -p "symbols/usr/lib/debug/.build-id/${id:0:2}"
  objcopy --only-keep-debug tool/usr/bin/$name "symbols/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
  strip tool/usr/bin/$name
done
build_package tool tool 1.0-1 amd64
build_package symbols tool-dbgsym 1.0-1 amd64 'Source: tool' 'Depends: tool (= 1.0-1)' "Build-Ids: ${ids[*]}"
echo "deb [trusted=yes] file:$SCRATCH/out ./" >sources.list

# client_debugs VERSION
client_debugs() {
  scratch_apt update
  scratch_apt install tool tool-dbgsym
  expect_equal "$(installed_version tool) $(installed_version tool-dbgsym)" "$1 $1"
  expect_equal "$(scratch_dpkg --verify)" '' "what dpkg --verify finds"
  expect_equal "$(dpkg-deb -f "out/tool-dbgsym_$1_amd64.deb" Depends Build-Ids | xargs)" \
    "Depends: tool (= 1.0-1), tool (>= $1) Build-Ids: $(id_of installed/usr/bin/tool) ${ids[1]}"
  gdb -nx -batch -iex "set debug-file-directory $PWD/installed/usr/lib/debug" -ex 'break mix' -ex 'ignore 1 2' \
    -ex run -ex backtrace installed/usr/bin/tool >gdb.log 2>&1
  grep -q '^#0 .*mix (sum=.*129, value=7) at .*sample.c:' gdb.log || fail "$(cat gdb.log)"
  grep -q '^#1 .*main .*sample.c:' gdb.log || fail "$(cat gdb.log)"
}

members='repository: true, overrides: [{images: "usr/bin/other", exclude: true}]'
submit 0 out "$members"
expect_report out '.packages.rewritten == 2 and .summary.refused == 0'
client_debugs 1.0-1bfarm1~shuffled
first=$(id_of installed/usr/bin/tool)
[ "$first" != "${ids[0]}" ] || fail "the output has the original's build-id"
submit 0 out "$members"
expect_report out '[.images[] | select(.is_package) | .cached] == [true, true]'
submit 0 out "$members, seed: 5"
client_debugs 1.0-1bfarm1.2~shuffled
expect_status 0 "$BFARM" rollback out.json
client_debugs 1.0-1bfarm1.3~shuffled
expect_equal "$(id_of installed/usr/bin/tool)" "$first"
submit 0 out "$members, seed: 5"
expect_equal "$(readlink out/nights/current)" 3

# The clients of an excluded package get the original files of both.
submit 0 out 'repository: true, overrides: [{images: "tool_*", exclude: true}]'
client_debugs 1.0-1bfarm1.4~shuffled
cmp tool/usr/bin/tool installed/usr/bin/tool
