#!/bin/bash
# Folding changes no night, whenever it is stopped and whatever runs beside it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/uploads.bash
. "$HERE/uploads.bash"

export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
compile faults.so -shared -fPIC -U_FORTIFY_SOURCE <"$TESTS/e2e/ownership/faults.c"
compile meanwhile.so -shared -fPIC -U_FORTIFY_SOURCE <"$HERE/meanwhile.c"
subject root/program
samples digest.data 0 digest=800 work=30
samples choose.data 0 choose=500
fold() { expect_status "$1" "$BFARM" profile fold -j1 "${@:2}"; }
sum() { "$BFARM" profile show -j1 --json up | tr -d ' \n'; }
files() { (cd up && find . ! -type d -printf '%P\n' | sort | paste -sd ' '); }
restore() { rm -rf up && cp -a "$1" up; }

upload up/a/1 0 digest.data
upload up/z/2 3 choose.data
upload up/3 9 digest.data
upload up/4 11 choose.data
cp -a up start
whole=$(sum)

# What is not an upload of this folder stays, and so does one from a clock that is ahead.
upload outside 1 choose.data
ln -s ../outside up/link
upload up/ahead 40000 choose.data
"$BFARM" profile merge -o up/undated choose.data
samples up/perf.data "$(day 2)" work=100
head -c -9 up/3 >up/short
cp up/3 up/.3.Xy12Zq
echo notes >up/notes
night 0 '"up"'
cp out/program before
heat=$(report out '.images[0].profile.weight / 131072')
fold 0 up
expect_text stdout 'folded 3 uploads'
for name in ahead undated perf.data short notes; do expect_text stderr "up/$name stays"; done
expect_equal "$(files)" '.3.Xy12Zq 4 ahead folded.profile link notes perf.data short undated'
[ -s outside ] || fail "what a link led to is gone"
night 0 '"up"'
expect_heat "$heat"
cmp before out/program
night 0 '"up"' 'half_life_days: 2' && expect_warning 'was folded with a half-life of 7 days'

# Uploads that are sent again count once, and the next fold removes them.
restore start
fold 0 up --keep 5
expect_equal "$(files)" '3 4 folded.profile'
cp -a up once
cp -a start/. up
expect_equal "$(sum)" "$whole"
fold 0 up --keep 5
expect_text stdout 'removed 2'
diff -r once up

for beginning in start once; do
  for kind in kill full error; do
    [ "$beginning $kind" != 'start error' ] || continue
    for ((moment = 1; ; moment += 1)); do
      restore $beginning
      status=0
      { FAULT="$kind $moment 1" LD_PRELOAD=$PWD/faults.so "$BFARM" profile fold -j1 up; } &>log || status=$?
      expect_equal "$(sum)" "$whole" "after $kind $moment, the sum"
      grep -q 'the fault strikes' log || break
      [[ $kind != full || $status = 1 ]] || fail "a full disk gives status $status"
      fold 0 up
      expect_equal "$(files) $(sum)" "4 folded.profile $whole" "after $kind $moment and a further fold, the folder"
      [ $kind != error ] || ((moment += 3))
    done
    ((moment > 3)) || fail "no $kind was tried"
  done

  # A fold overtakes a reader at each of its steps.
  for ((moment = 1; ; moment++)); do
    restore $beginning
    read=$(MOMENT=$moment MEANWHILE="'$BFARM' profile fold up >log" LD_PRELOAD=$PWD/meanwhile.so \
      "$BFARM" profile show -j1 --json up 2>stderr | tr -d ' \n')
    expect_equal "$read$(cat stderr)" "$whole" "with a fold at $moment, the sum"
    [ ! -e up/3 ] || break
  done
  ((moment > 9)) || fail "only $moment moments were tried"
done

# A host replaces an upload at each step of a fold. The new one is never lost.
upload replacement 10 digest.data:3
for ((moment = 1; ; moment++)); do
  restore start
  rm -f replaced
  MOMENT=$moment MEANWHILE='cp replacement up/.new && mv up/.new up/3 && touch replaced' \
    LD_PRELOAD=$PWD/meanwhile.so fold 0 up --keep 2
  [ -e replaced ] || break
  cmp replacement up/3
done

# Folds that run together take turns, and those of nested folders exclude each other.
restore start
for keep in 9 5 1 1; do "$BFARM" profile fold up --keep $keep >/dev/null & done
wait
expect_equal "$(files) $(sum)" "4 folded.profile $whole"
fold 1 up/a && expect_text stderr 'folded as a whole'
restore start
fold 0 up/a --keep 0
touch up/z/.bfarm-fold
fold 1 up && expect_text stderr 'is under way'
rm up/z/.bfarm-fold
fold 0 up
expect_equal "$(files) $(sum)" "4 folded.profile $whole"

restore start
cp up/3 up/folded.profile
fold 1 up && expect_text stderr 'folded.profile is in the way'
expect_equal "$(files)" '3 4 a/1 folded.profile z/2'
fold 1 up/3 && expect_text stderr 'not a folder'

# Builds and functions that no longer run leave the file, and so do the names of old uploads.
rm -r up
subject root/other -DSECOND
PROGRAM=root/other samples other.data 0 digest=100
upload up/first 0 other.data choose.data
sizes=()
for round in {1..8}; do
  upload up/"$round" $((round * 30)) digest.data
  fold 0 up --keep 0
  sizes+=("$(tail -c +13 up/folded.profile | zstd -dq | wc -c)")
done
expect_equal "$("$BFARM" profile show --json up | jq -c '[.images[].functions[].name]')" '["digest","work"]'
expect_equal "$("$BFARM" profile show --json up | jq '.samples == .images[0].samples')" true
((sizes[7] <= sizes[5] + 4 && sizes[7] < sizes[1])) || fail "the file's sizes are ${sizes[*]}"
