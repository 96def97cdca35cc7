#!/bin/bash
# glibc before 2.23 reads the two tables of relocations as one, so they move together or not at all.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

# The symbols and their names stay in a library that may read them. With more and more relocations,
# the room for the program headers ends in each table in turn.
for count in 1 4 8 12 16 24; do
  compile "in/lib$count.so" -fPIC -shared -Wl,-z,now,-z,noseparate-code <<END
#include <stdio.h>
extern char _DYNAMIC[];
char *own_tables(void) { return _DYNAMIC; }
void *pointers[] = {[0 ... $count - 1] = pointers};
int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += i % 7 ? puts("") : getchar(); return s; }
END
done
rewrite in out instrument
tag() { readelf -d "$1" | awk -v tag="($2)" '$2 == tag { print $3 }'; }
moved=0
for library in in/*.so; do
  output=out/${library#in/}
  expect_equal $(($(tag "$output" RELA) + $(tag "$output" RELASZ))) $(($(tag "$output" JMPREL))) "the PLT's relocations in $output"
  [ "$(tag "$library" RELA)" = "$(tag "$output" RELA)" ] || moved=$((moved + 1))
done
((moved)) || fail 'no table has moved'
