# shellcheck shell=sh
# programs: /usr/bin/as /usr/bin/objdump
# packages: binutils g++
prepare() { for set in train test; do g++ -std=c++17 -O1 -g -w -S "$BENCH/inputs/$set.cc" -o $set.s; done; }
train() { /usr/bin/as train.s -o "$SCRATCH/o" && /usr/bin/objdump -dr "$SCRATCH/o" | tail -n +3; }
measure() { repeat 3 /usr/bin/as test.s -o "$SCRATCH/o" && repeat 3 /usr/bin/objdump -drC -Mintel "$SCRATCH/o" | grep -v "file format"; }
