#!/bin/bash
# An output that has only new tables keeps its debug data, and a profile that is recorded on it counts
# for its original.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/start-up/common.bash
. "$HERE/common.bash"
need gdb

compile in/whole.so -shared -fPIC -g -DPAIRS=5000 -Wl,-soname,libwork.so <"$HERE/library.c"
compile in/split.so -shared -fPIC -g -DPAIRS=5001 <"$HERE/library.c"
tool objcopy --only-keep-debug in/split.so in/split.debug
tool objcopy --strip-all --add-gnu-debuglink=in/split.debug in/split.so
rewrite in out optimize 0 'images: "*.so", options: {assume_new_glibc: true}'
expect_report out 'all(.images[]; .tables.packed_relocations > 0 and .warnings == null)'

line_of_work() { gdb -nx -batch -iex "set debug-file-directory $PWD/out.debug" -ex 'info line work' "$1"; }
for name in whole split; do
  line_of_work in/$name.so >before
  expect_text before 'starts at address'
  expect_equal "$(line_of_work out/$name.so)" "$(cat before)" "what gdb knows of $name.so"
done

need_machine 'perf events'
compile busy in/whole.so <<<'unsigned work(int); int main(void) { for (int i = 0; i < 8000; i++) work(i); }'
mkdir loaded
cp out/whole.so loaded/libwork.so
LD_LIBRARY_PATH=loaded perf record -q -N --no-bpf-event -e cpu-clock:u -o perf.data ./busy
rewrite in out optimize 0 'images: "whole.so", profiles: "perf.data"'
expect_report out '.images[0] | .profile.translated and .functions.rewritten > 0 and
  .profile.matched > 0.9'
tool nm out/whole.so | grep -q ' work\.' || fail "the samples have not led to the busy function: $(tool nm out/whole.so | grep work)"
