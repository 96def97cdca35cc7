#!/bin/bash
# Copies would have no unwind records if the input's lie in a section of another name.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need ld.lld

echo 'SECTIONS { .constants : { *(.eh_frame) } } INSERT AFTER .rodata;' >script
compile_cxx in/program -fuse-ld=lld -Wl,-T,script <<'END'
__attribute__((noipa)) void provoke() { throw 0; }
int main() { try { provoke(); } catch (int status) { return status; } }
END
run in/program
rewrite in out shuffle
expect_report out '.images[0] | .status == "refused" and (.reason | test("unwind records lie in .constants"))'
