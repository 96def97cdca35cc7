# shellcheck shell=sh
# programs: /usr/bin/clang-14
# packages: clang-14
prepare() { echo 'int main(int n, char **v) { return v[n - 1][0]; }' >train.c; printf '#include <stdio.h>\nint main(void) { puts("yes"); }\n' >test.c; }
train() { repeat 5 /usr/bin/clang-14 -O2 -c train.c -o -; }
measure() { repeat 20 /usr/bin/clang-14 -O2 -c test.c -o -; }
