#!/bin/bash
# A part that no profile suits does not replace a trained output until the merge accepts the profiles.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

# in_parts STATUS PROFILES
in_parts() {
  manifest root out optimize 0 "profiles: $2, least_gain: 0, options: {assume_new_glibc: true}"
  for part in 1 2 3; do expect_status 0 "$BFARM" submit out.json --part $part/3 -j1; done
  expect_status "$1" "$BFARM" merge-reports out.json --parts 3
}

# Each has so many relocations that new tables alone pay.
program() {
  compile "$1" -fPIE -pie <<END
#include <stdio.h>
const char *words[6000] = {[0 ... 5999] = "word"};
int main(int argc, char **argv) {
  unsigned long sum = $2;
  for (int i = 0; i < 600000; i++)
    if (__builtin_expect(i % 100 >= argc, 1))
      sum += (unsigned long)printf("%.0s", words[i % 6000]) + 1;
  printf("%lu\n", sum);
}
END
}
program root/one 1
program root/two 2
ln root/two root/two-again
ln -s two root/two-link
program package/usr/bin/three 3
program other/stranger 4
mkdir package/DEBIAN
printf 'Package: three\nVersion: 1\nArchitecture: all\nMaintainer: a <a@example.org>\nDescription: a\n' >package/DEBIAN/control
dpkg-deb -Znone --build package root/three.deb >/dev/null
rewrite . counting instrument 0 'images: ["root/one", "root/two", "package/usr", "other"]'
for name in root/one root/two package/usr/bin/three other/stranger; do
  BFARM_PROFILE_DIR=$PWD/${name##*/} counting/$name >/dev/null
done

in_parts 0 '["one", "two", "three"]'
cp -a out trained
in_parts 2 '"stranger"'
expect_text stderr 'match none of the images'
diff -r trained out

# With a profile for just one image, the others do get outputs without copies.
for only in one two; do
  in_parts 0 '["one", "two", "three"]'
  in_parts 0 "\"$only\""
  cat out.report.part-*.json | jq -s 'map(.part.deferred[]) | length' >>deferred
  expect_status 0 "$BFARM" merge-reports out.json --parts 3
  rewrite root whole optimize 0 "profiles: \"$only\", least_gain: 0, options: {assume_new_glibc: true}"
  diff -r whole out
  expect_equal "$(steady_report out)" "$(steady_report whole)"
  expect_report out '[.images[].status] | unique == ["rewritten"]'
done
grep -qv '^0$' deferred || fail "nothing was left to the merge"
[ out/two -ef out/two-again ] || fail "the hard link is lost"
expect_status 0 "$BFARM" submit out.json
expect_equal "$(find out.state -name 'deferred*')" '' "what is left in the state folder"
