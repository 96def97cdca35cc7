# shellcheck shell=sh disable=SC2016
# programs: /usr/bin/bash
# packages: bash
prepare() { generate text 1 8000 >train.txt; generate text 2 9000 >test.txt; }
train() { /usr/bin/bash -c 'declare -A n; while read -r _ mail size rest; do for w in $rest; do ((n[$w]++)); done; [[ $mail == a* ]] && echo "${mail%@*} $((size * 2))"; done <train.txt; echo ${#n[@]}'; }
measure() { /usr/bin/bash -c 'f() { local w; for w; do case $w in [a-m]*) out+=("${w^^}") ;; *.) printf "%s\n" "${w/./!}" ;; esac; done; }; mapfile -t lines <test.txt; for l in "${lines[@]}"; do out=(); f $l; test ${#out[@]} -gt 4 && echo "${out[*]:1:3}"; done; true'; }
