#!/bin/bash
# Random histories of upgrades and faults, run whole and in parts, end as a fresh run does.
# HISTORIES='1 2000' tries that range of seeds. model.py has the rules.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"
need dpkg-deb

# Programs 0 to 3 get a profile each, and 0 and 1 have debug files. "stranger" is in no root.
for number in 0 1 2 3; do sample stock/$number $number -g; done
compile stock/stranger <<<'int main(void) { return 0; }'
for number in 0 1; do
  id=$(readelf -n stock/$number | sed -n 's/.*Build ID: //p')
  mkdir -p "debug/.build-id/${id:0:2}"
  tool objcopy --only-keep-debug stock/$number "debug/.build-id/${id:0:2}/${id:2}.debug"
done
tool strip stock/*
rewrite stock counting instrument
for program in 0 1 2 3 stranger; do
  mkdir counts
  BFARM_PROFILE_DIR=$PWD/counts counting/$program >/dev/null
  mv counts/* stock/$program.counts
  rmdir counts
done
for number in 1 2; do
  install -D stock/$number package/usr/bin/tool
  mkdir -p package/DEBIAN
  printf 'Package: tool\nVersion: %s\nArchitecture: all\nMaintainer: a <a@example.org>\nDescription: a\n' $number >package/DEBIAN/control
  dpkg-deb -Znone --build package stock/$number.deb >/dev/null
done
compile faults.so -shared -fPIC -U_FORTIFY_SOURCE <"$HERE/faults.c"

read -r first last <<<"${HISTORIES:-1 30}"
/usr/bin/python3 -B "$HERE/model.py" "$BFARM" "$first" "$last"
