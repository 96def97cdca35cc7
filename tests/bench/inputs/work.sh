#!/bin/sh
# usage: work.sh train|test
# Many short processes, as in a configure script. The two sets differ in files and patterns.
set -eu
cd "$(dirname "$0")"

if [ "$1" = train ]; then
  file=train.cc folder=/usr/include/linux words='int auto return std::[a-z]* const'
  edit='s/\([a-z]*\)(\(.*\))/\2 <- \1/'
else
  file=test.cc folder=/usr/include/x86_64-linux-gnu/bits words='for size.*; std::[a-m] if void'
  edit='s/^ *\([a-z:]*\) \([a-z_]*\)/\2: \1/'
fi

set -f
round=0
while [ $round -lt 50 ]; do
  round=$((round + 1))
  for word in $words; do
    count=$(grep -c -e "$word" $file || true)
    grep -n -e "$word" $file | sed -e "$edit" -e "${round}q" | sort -t: -k2
    case $count in
    0 | 1) echo "few ${word%%:*}" ;;
    *) printf '%s of %s\n' "$count" "$word" ;;
    esac
  done
  # shellcheck disable=SC2012 # ls is what is measured.
  ls -F $folder | sed -n "$round~40p"
done
