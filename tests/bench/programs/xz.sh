# shellcheck shell=sh
# programs: /usr/bin/xz
# packages: xz-utils
prepare() { generate text 1 15000 >train.txt; generate xml 2 7000 >test.xml; }
train() { /usr/bin/xz -T1 -3 <train.txt | /usr/bin/xz -d; }
measure() { /usr/bin/xz -T1 -6 <test.xml; }
