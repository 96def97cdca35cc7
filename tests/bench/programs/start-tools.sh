# shellcheck shell=sh disable=SC2016
# programs: /usr/bin/dash /usr/bin/sed /usr/bin/grep /usr/bin/ls /usr/bin/cat /usr/bin/sort /usr/bin/expr
# packages: coreutils sed grep dash
prepare() { generate text 1 30 >train.txt; generate text 2 30 >test.txt; }
train() { repeat 10 /usr/bin/dash -c 'cat train.txt | sed s/a/b/ | grep -c e; ls; sort train.txt; expr 1 + 2'; }
measure() { repeat 80 /usr/bin/dash -c 'n=$(grep -E "^[0-9]+ [a-m]" test.txt | sed -n "\$s/ .*//p"); expr "$n" : ".*"; ls test.txt; cat test.txt | sort -k3n'; }
