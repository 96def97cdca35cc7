#!/bin/bash
# The tests of perl's core, from its source.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

cp -r /src/perl/t . && cd t || exit
ln -s /usr/bin/perl perl
# The tests look for modules in the source tree alone.
mkdir ../lib
cp -rsn /usr/lib/*-linux-gnu/perl/5.36.0/. /usr/share/perl/5.36.0/. ../lib

tests=({base,cmd,opbasic}/*.t)
[ -n "${EMULATED:-}" ] || tests+=({comp,mro,op}/*.t re/{pat,pat_advanced,regexp,subst}.t)
[ -z "$SWEEP_FULL" ] || tests=({base,cmd,comp,io,lib,mro,op,opbasic,re,run,uni}/*.t)
for test in "${tests[@]}"; do
  # These mostly sleep.
  [[ -z $SWEEP_FULL && $test =~ op/(alarm|fork|sleep|time|waitpid|sselect|sigdispatch|stat)\.t ]] && continue
  options=()
  [[ $(head -n 1 "$test") =~ perl.*\ -w?([Tt]) ]] && options=("-${BASH_REMATCH[1]}")
  count "$test" '^ok' ./perl -I. -I../lib "${options[@]}" "$test"
done
