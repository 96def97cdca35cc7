# shellcheck shell=sh
# programs: /usr/bin/z3
# packages: z3
prepare() { generate clauses 1 100 >train.smt2; generate clauses 2 110 >test.smt2; }
train() { /usr/bin/z3 smt.max_conflicts=900 train.smt2; }
measure() { /usr/bin/z3 smt.max_conflicts=900 test.smt2; }
