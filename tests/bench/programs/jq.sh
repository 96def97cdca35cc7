# shellcheck shell=sh
# programs: /usr/bin/jq
# packages: jq
prepare() { generate json 1 15000 >train.json; generate json 2 15000 >test.json; }
train() { /usr/bin/jq -c 'select(.user.age > 20) | {id, name: .user.name, n: (.tags | length), first: (.tags | sort | first)}' train.json; }
measure() { /usr/bin/jq -s 'group_by(.user.age) | map({age: .[0].user.age, sum: (map(.price) | add), tags: (map(.tags | join("-")) | unique | length)})' test.json; }
