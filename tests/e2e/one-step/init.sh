#!/bin/bash
# bfarm init lists programs with their libraries, in a manifest that works as it is.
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

need_machine 'mount namespaces'
expect_status 0 "$BFARM" submit manifest.json
expect_report optimized '.summary.rewritten == 3'
same_behaviour "app/bin/it's" "optimized/bin/it's"
