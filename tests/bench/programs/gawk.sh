# shellcheck shell=sh disable=SC2016
# programs: /usr/bin/gawk
# packages: gawk
prepare() { generate text 1 100000 >train.txt; generate text 2 100000 >test.txt; }
train() { /usr/bin/gawk '{ for (i = 4; i <= NF; i++) n[$i]++; if ($2 ~ /^[a-m]/) s += $3 } END { print length(n), s }' train.txt; }
measure() {
  /usr/bin/gawk 'function cap(w) { return toupper(substr(w, 1, 1)) substr(w, 2) }
    { split($2, p, "@"); t[p[2]] += $3; gsub(/[aeiou]/, "-", $4); printf "%6d %-12s %s\n", NR, cap(p[1]), $4 } END { print asorti(t) }' test.txt
}
