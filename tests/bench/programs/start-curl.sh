# shellcheck shell=sh
# programs: /usr/bin/curl
# packages: curl
prepare() { generate text 1 10 >train.txt; generate json 2 10 >test.json; }
train() { repeat 5 /usr/bin/curl -s "file://$PWD/train.txt"; }
measure() { repeat 80 /usr/bin/curl -s -r 0-99 "file://$PWD/test.json"; }
