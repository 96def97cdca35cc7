#!/bin/bash
# The files of a JDK whose lib/modules holds their sums are refused, in a tree, a package or a container image.
# shellcheck source=tests/e2e/containers/common.bash
. "$(dirname "$0")/../containers/common.bash"
need dpkg-deb

# modules FILE NAME...: its index has these strings. Its resources only mention the list of sums.
modules() {
  python3 - "$@" <<'END'
import struct
import sys
strings = b'\0' + b'filler\0' * 30000 + b''.join(name.encode() + b'\0' for name in sys.argv[2:])
with open(sys.argv[1], 'wb') as out:
    out.write(struct.pack('<7I', 0xcafedada, 0x10000, 0, 3, 3, 40, len(strings)) + bytes(64) + strings)
    out.write(b'\0fs_java\0base_files\0' + bytes(4 << 20))
END
}
compile program -s <<<'int puts(const char *); char *w[900] = {[0 ... 899] = "works"}; int main(int n) { puts(w[n]); }'
for file in tree/jdk/{bin/java,lib/libjava.so,lib/server/libjvm.so,demo/other}; do install -D program "$file"; done
members='least_gain: 0, options: {assume_new_glibc: true}'

# expect_sealed OUTPUT NAMES
expect_sealed() {
  expect_equal "$(report "$1" '.images[] | select(.status == "refused" and .reason_code == "sealed" and (.reason | test("jlink"))) |
    .path | sub(".*/"; "")' | xargs -n 1 | sort | xargs)" "$2" "what is sealed in $1"
  expect_report "$1" '.images[] | select(.path | endswith("other")) | .status == "rewritten"'
}

modules tree/jdk/lib/modules java.base jdk/tools/jlink/internal/runtimelink
rewrite tree out optimize 0 "$members"
expect_sealed out ''
expect_equal "$(out/jdk/bin/java)" works
modules tree/jdk/lib/modules java.base jdk/tools/jlink/internal/runtimelink fs_java base_files
manifest tree out optimize 0 "$members"
"$BFARM" submit out.json >out.log
expect_sealed out 'java libjava.so libjvm.so'
expect_equal "$(find out -type f)" out/jdk/demo/other "what is left of the outputs"

# An absolute link starts at the root of the tree.
cp -a tree linked
mv linked/jdk/lib/modules linked/index
ln -s /index linked/jdk/lib/modules
rewrite linked inside optimize 0 "$members"
expect_sealed inside 'java libjava.so libjvm.so'
ln -sf "$PWD/tree/jdk/lib/modules" linked/jdk/lib/modules
rewrite linked outside optimize 0 "$members"
expect_sealed outside ''

mkdir archives packages
images <<<"oci([tree('tree')]).write('archives/jdk.tar')"
rewrite archives contained optimize 0 "$members"
expect_sealed contained 'java libjava.so libjvm.so'

mkdir -p tools/jdk
mv tree/jdk/bin tools/jdk
for name in tree tools; do
  mkdir $name/DEBIAN
  printf '%s\n' "Package: $name" 'Version: 1' "Architecture: $(dpkg --print-architecture)" 'Maintainer: none' 'Description: a test' \
    >$name/DEBIAN/control
  (cd $name && find jdk -type f -exec md5sum {} + >DEBIAN/md5sums)
  dpkg-deb -Zgzip -z1 -b $name packages >/dev/null
done
rewrite packages packed optimize 0 "$members"
expect_sealed packed 'java libjava.so libjvm.so'
expect_equal "$(find packed.state -name modules -size -1024k | wc -l)" 1 "the number of indexes that were unpacked alone"
dpkg-deb -x packed/tree_*.deb unpacked
diff -r {tree,unpacked}/jdk/lib
expect_equal "$(unpacked/jdk/demo/other)" works
