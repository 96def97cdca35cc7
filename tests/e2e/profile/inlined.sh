#!/bin/bash
# Branch records of an output with inlined calls give the original's calls, edges and returns.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/traced.bash
. "$HERE/traced.bash"
# shellcheck source=tests/e2e/profile/calls.bash
. "$HERE/calls.bash"

calls root/program 0
count root counts
inline out counts 'eager: true'
expect_equal "$(guessed out/program)" usual
best=$(taken out/program)
from_trace branches 31 out.data

# The map cannot place the return that clamp+5 branches to. The guess of a case leaves from the load,
# pick+14, and a fall into another run from an instruction's last byte, clamp+17. So does a
# jump to the very next address, pick+1c, which a trace cannot tell from a fall.
sort >expected <<'EDGES'
work+d:clamp+0 400
clamp+5:unknown+0 350
unknown+0:work+12 350
clamp+5:clamp+7 50
clamp+d:clamp+f 25
clamp+d:clamp+16 25
clamp+10:other+0 25
other+6:clamp+15 25
clamp+15:clamp+16 25
clamp+16:clamp+18 25
clamp+17:clamp+18 25
clamp+18:work+12 50
work+14:forward+0 400
forward+6:usual+0 400
usual+7:work+19 400
work+1b:pick+0 400
pick+b:pick+d 400
pick+14:pick+21 350
pick+1c:pick+1d 50
pick+20:work+20 50
pick+25:work+20 350
work+24:work+26 400
work+26:usual+0 400
usual+7:work+2c 400
work+2e:work+b 399
EDGES
fdata out.data | awk '{ print $1 ":" $2, $3 }' | sort | join -a1 -a2 -e0 -o auto expected - |
  awk '$3 > 1.05 * $2 + 2 || $3 < 0.95 * $2 - 2 { print; wrong = 1 } END { exit wrong }' || fail "edges differ"

inline again out.data 'eager: true'
expect_equal "$(guessed again/program)" usual
again=$(taken again/program)
((again <= best + 2)) || fail "$again branches are taken, and $best by exact counts"

# The output alone gives the very fingerprints that the original does.
"$BFARM" profile merge -o with.profile out.data root/program
rm root/program
"$BFARM" profile merge -o without.profile out.data
expect_equal "$("$BFARM" profile show --json without.profile | jq '.images[0].fingerprints')" true
cmp with.profile without.profile
