#!/bin/bash
# Every compression is read and written reproducibly, and a bad package costs only itself.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"

sample program
for compression in gzip xz zstd none; do
  install -D program $compression/bin/program
  package $compression $compression
done
head -c -700 root/gzip_*.deb >root/cut.deb
mkdir parts
(cd parts && ar x ../root/none_*.deb && tar -cPf data.tar ../program && ar rc ../root/escaping.deb debian-binary control.tar data.tar)

submit 1 out ''
expect_image out cut.deb '.reason | test("damaged")'
expect_image out escaping.deb '.reason | test("outside the root")'
for compression in gzip xz zstd none; do
  expect_equal "$(ar t out/${compression}_*.deb)" "$(ar t root/${compression}_*.deb)"
  dpkg-deb -x out/${compression}_*.deb unpacked
  same_behaviour ./program unpacked/bin/program
done
sleep 1 # So that a time stamp would show.
(umask 077 && TZ=Asia/Tokyo LC_ALL=C.UTF-8 submit 1 again '' -j1)
diff -r out again
