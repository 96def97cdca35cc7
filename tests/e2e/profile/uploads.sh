#!/bin/bash
# Older uploads fade, damaged ones are passed over, and those of every build count.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/uploads.bash
. "$HERE/uploads.bash"

subject root/program
samples digest.data 0 digest=800
samples choose.data 0 choose=800
samples dated.data "$(day 7)" work=800
upload up/a/new 14 digest.data
upload up/b/old 0 choose.data
cp dated.data up/middle

night 0 '"up"'
same_behaviour root/program out/program 1000
expect_heat '800 + 400 + 200'
expect_report out '.images[0].profile.samples == 2400'
expect_no_warning
cp out/program first
night 0 '"up"' 'half_life_days: 3.5' && expect_heat '800 + 200 + 50'
night 0 '"up"' 'half_life_days: 0' && expect_heat 2400
night 0 '["up", "up/a:0.25", "digest.data:2"]' && expect_heat '200 + 400 + 200 + 1600'
night 2 '"up"' 'half_life_days: -1' && expect_text stderr 'from 0 to 36500'
expect_equal "$("$BFARM" profile show --json --half-life 14 up/a up/b | jq '.images[0].functions[0].share')" 0.6667
expect_status 2 "$BFARM" profile show --half-life 7d up

# Neither names, nor file times, nor the number of threads matter.
mkdir copy
cp up/a/new copy/3 && cp up/middle copy/2 && cp up/b/old copy/1
touch -d 1999-01-01 copy/3
"$BFARM" profile merge -j1 -o one.profile up:0.3
"$BFARM" profile merge -j8 -o two.profile copy:0.3
cmp one.profile two.profile

# Nothing of a bad upload counts, not even its date. Unfinished ones are not mentioned.
upload later 21 digest.data
head -c -9 later >up/short
head -c 10 later >up/stub
cp later up/flipped && printf XX | dd of=up/flipped bs=1 seek=60 conv=notrunc status=none
cp later up/version && printf '\4' | dd of=up/version bs=1 seek=8 conv=notrunc status=none
{ head -c 12 later && tail -c +13 later | zstd -dq | head -c -3 >body && zstd -qc body; } >up/inside
head -c -5000 dated.data >up/half.data
: >up/empty
mkdir up/.rsync-partial
cp later up/.later.Xy12Zq && cp later up/.rsync-partial
JOBS=2 night 0 '"up"'
cmp first out/program
expect_report out '.images[0].profile.samples == 2400 and (.warnings | length) == 7'
for name in short stub flipped version inside half.data empty; do expect_warning "up/$name: passed over"; done
night 0 '"up/**"' && expect_heat 1400
night 2 '["up", "up/short"]' && expect_text stderr 'up/short: the stored profile is damaged'
rm -r up/{a,b,middle,half.data}
night 2 '"up"' && expect_text stderr 'leads to no profile'
cmp first out/program
rm -r up

# One clock is years ahead, or behind.
for host in a b c; do upload up/$host 7 digest.data; done
upload up/ahead 3000 choose.data
upload up/behind -3000 choose.data
night 0 '"up"'
expect_heat '4 * 800'
expect_warning 'up/ahead is dated 2028-03-19, long after'
expect_warning 'up/behind is dated 2011-10-15, long before'
rm -r up

# Thousands of slight uploads add up. Faint samples are no fewer for that.
samples one.data 0 digest=1
upload slight 0 one.data:0.001
upload up/new 70 one.data:0.001
tee up/{1..700} <slight >/dev/null
tee up/{701..1400} <slight >/dev/null
tee up/{1401..2048} <slight >/dev/null
night 0 '"up:1000"'
expect_report out '.images[0].profile.weight / 131072 | . > 2.9 and . < 3.1'
rm -r up
subject root/other -DSECOND
PROGRAM=root/other samples other.data 0 digest=10
upload up/other 56 other.data
upload up/program 0 digest.data
night 0 '"up"'
expect_report out '.images[1] | .status == "rewritten" and .profile.weight == 800 * 131072 / 256'
expect_report out '[.images[] | .warnings // [] | map(select(test("thin"))) | length] == [1, 0]'
# Nor are they more, where a few fresh ones outweigh them.
samples few.data 0 digest=50
upload up/fresh 56 few.data
night 0 '"up"'
expect_report out '.images[1].warnings[0] | test("its 850 samples, worth 56 once faded,")'
rm -r up root

# A week on a library and on its output, then ten samples on its successor and on that one's output.
for release in 1 2; do
  rm -rf root
  # shellcheck disable=SC2046 # The flag may be none.
  subject root/libx.so.1.$release $([ $release = 1 ] || echo -DSECOND)
  PROGRAM=root/libx.so.1.$release samples $release.data 0 digest=$((release == 1 ? 800 : 10))
  upload up/$release-stock $((7 * release)) $release.data
  night 0 '"up"'
  PROGRAM=out/libx.so.1.$release samples $release.data 0 choose=$((release == 1 ? 400 : 10))
  upload up/$release-output $((7 * release)) $release.data
done
night 0 '"up"'
expect_report out '.images[0].profile | .samples == 1220 and .stale and .translated'
expect_report out '.images[0].profile.weight / 131072 | . > 500 and . <= 620'
