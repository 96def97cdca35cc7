#!/bin/bash
# bfarm init lists programs with their libraries, in a manifest that trains those very libraries.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

compile app/lib/libinner.so.1.0 -shared -fPIC -Wl,-soname,libinner.so.1 <<<'int inner(int x) { return x % 3 ? x * 7 : 1; }'
ln -s libinner.so.1.0 app/lib/libinner.so.1
compile app/lib/libouter.so -shared -fPIC -Wl,-soname,libouter.so app/lib/libinner.so.1 <<<'int inner(int); int outer(int x) { return inner(x) + 1; }'
# shellcheck disable=SC2016 # For the loader.
compile "app/bin/it's" app/lib/libouter.so -Wl,--disable-new-dtags,-rpath,'$ORIGIN/../lib',-rpath-link,app/lib <<'END'
#include <stdio.h>
int outer(int);
int main(int argc, char **argv) { printf("%d\n", outer(argc)); }
END

expect_status 0 "$BFARM" init -o - --measure work "app/bin/it's"
expect_equal "$(jq -c .measure stdout)" '["work"]'
expect_equal "$(jq -r '.images[] | sub(".*/"; "")' stdout | sort | paste -sd ' ')" "it's libc.so.6 libinner.so.1 libouter.so"
expect_status 0 "$BFARM" init --root app "it's"
expect_text stderr 'cannot find the library libc.so.6'
expect_equal "$(jq -c .images manifest.json)" "[\"bin/it's\",\"lib/libinner.so.1\",\"lib/libouter.so\"]"
expect_valid manifest manifest.json
expect_status 2 "$BFARM" init sh
expect_text stderr 'manifest.json exists'
expect_status 2 "$BFARM" init -o - no-such-program

expect_status 2 "$BFARM" submit manifest.json
expect_text stderr 'item 1 is still the placeholder'

need_machine 'mount namespaces'
# What release 0.1.0 wrote in its place.
jq --arg command "\"app/bin/it's\" --help || true" '.train = [$command]' manifest.json >old.json
expect_status 0 "$BFARM" submit old.json
expect_text stderr 'only asks for --help'
expect_report optimized '.summary.rewritten == 3'
same_behaviour "app/bin/it's" "optimized/bin/it's"

# expect_trained ARGUMENT...: trains the tree's library, which this machine's loader would not find.
expect_trained() {
  rm -r optimized*
  expect_status 0 "$BFARM" init -f --root tree tool "$@"
  jq 'del(.images[] | select(test("libc.so"))) | .train[0] |= sub("^REPLACE[^:]*: "; "")' manifest.json >edited.json
  "$BFARM" submit -q edited.json
  expect_image optimized usr/lib/libinner.so.1.0 '.status == "rewritten"'
}
compile tree/usr/bin/tool app/lib/libinner.so.1 <<<'int inner(int); int main(int argc) { return !inner(argc); }'
mkdir tree/usr/lib
cp -a app/lib/libinner* tree/usr/lib
expect_trained --train tree/usr/bin/tool
small_root tree
expect_trained --train tool
expect_equal "$(jq .chroot manifest.json)" true
expect_status 0 "$BFARM" init -o - --root tree tool --train "$PWD/tree/usr/bin/tool"
expect_equal "$(jq .chroot stdout)" null
expect_text stderr 'names the tree by its path'
rm tree/usr/bin/sh
expect_trained
expect_text stderr 'has no /bin/sh'
