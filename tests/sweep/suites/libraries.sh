#!/bin/bash
# Starts every library, and converts text with every character set module.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

for library in {/usr,}/lib/*-linux-gnu/lib*.so*; do
  [[ -L $library || $library =~ lib[a-z]*san\. ]] && continue
  if LD_BIND_NOW=1 LD_PRELOAD=$library /bin/true; then
    result "$library" started
  else
    result "$library" "FAIL with status $?"
  fi
done

echo 'Plain, ¿façade? Ωμέγα Жук עברית عربي ไทย 漢字 かな 한글' >text
for module in /usr/lib/*-linux-gnu/gconv/[A-Z]*.so; do
  name=$(basename "$module" .so)
  check "iconv $name" "{ iconv -c -f UTF-8 -t $name text || (( \$? == 1 )); } | iconv -f $name -t UTF-8"
done
