#!/bin/bash
# BOLT's text formats are written as BOLT reads them, and read back.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/traced.bash
. "$HERE/traced.bash"

subject root/program -Wl,--emit-relocs
count root counts
trace root/program
before=$(from_trace taken)
from_trace samples 10 samples.data
optimize root best counts
best=$(taken best/program)
convert() { "$BFARM" profile convert --image root/program --to "$1" -o "$2" "$3"; }

for format in fdata pre-aggregated; do
  convert $format edges.$format counts
  convert $format samples.$format samples.data
  for text in edges.$format samples.$format; do
    optimize root out "$text"
    expect_gain "$before" "$best" "$(taken out/program)" 90
    convert bfarm stored.profile "$text"
    convert $format again.txt stored.profile
    cmp "$text" again.txt
    { printf '\357\273\277' && sed 's/$/ \r\n/' "$text"; } >windows.txt
    convert $format again.txt windows.txt
    cmp "$text" again.txt
  done
done

printf 'boltedcollection\nno_lbr\n1 digest/<stdin>/1 4 7\n1 no\\ such 0 1\n4 main 0 3 [unknown] 9 1\n' >odd.fdata
convert fdata again.txt odd.fdata
expect_equal "$(cat again.txt)" $'no_lbr cycles\n1 digest/1 4 7'
printf 'T ab12:10 ab12:20 ab12:30 4\nB X:1 cd34:40 2 0\nT 10 20 ffffffffffffffff 1\n' >named.txt
expect_equal "$("$BFARM" profile show --json named.txt | jq -c '[.images[] | .build_id, .branches]')" \
  '["ab12",4,"cd34",0,null,1]'

# A trace may end in a count of mispredictions. Other records have theirs always, or never.
printf 'T 10 20 30 5 1\nR 30 40 50 2 0\nT 50 60 -1 4\n' >missed.txt
expect_equal "$("$BFARM" profile show --json missed.txt | jq '.images[0].branches')" 11
for record in 'T 10 20 30 5 x' 'R 10 20 30 5 1 1' 'B 10 20 5' 'F 10 20 5 1' 'S 10 5 1'; do
  printf 'T 10 20 30 5\n%s\n' "$record" >wrong.txt
  expect_status 1 "$BFARM" profile show wrong.txt
  expect_text stderr 'line 2 is not'
done

echo '1 main 0 1 main' >>edges.fdata
expect_status 1 "$BFARM" profile show edges.fdata
expect_text stderr "line $(wc -l <edges.fdata) is not"
printf -- '---\nheader:\n  profile-version: 1\n' >profile.yaml
expect_status 1 "$BFARM" profile show profile.yaml
expect_text stderr "--profile-format=fdata"

need llvm-bolt-22
convert fdata edges.fdata counts
llvm-bolt-22 root/program -o bolted -data edges.fdata -reorder-blocks=ext-tsp >bolt.log 2>&1
expect_gain "$before" "$best" "$(taken ./bolted)" 80
