#!/bin/bash
# An RPM that is damaged, or that bfarm cannot rebuild, gets its reason, and costs no other package.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/rpm.bash"

tool_rpm sound 1 -D '_binary_payload w.ufdio'
PREAMBLE='Provides: installonlypkg(kernel)' tool_rpm kernel 1
mv root/sound{-*,.rpm}
mv root/kernel{-*,.rpm}
rpmbuild -bs --quiet -D "_topdir $SCRATCH/rpmbuild" -D "_srcrpmdir $SCRATCH/root" sound.spec
cp root/sound.rpm root/sound.drpm
echo '<html>Not found</html>' >root/page.rpm
for change in outside file-digest short-column missing-files unlisted-file short-payload compressor delta format-6; do
  alter_rpm root/sound.rpm "root/$change.rpm" $change
done
alter_rpm root/sound.rpm root/oversized.rpm long-sizes oversized
alter_rpm root/sound.rpm root/long-link.rpm long-sizes long-link
alter_rpm root/sound.rpm old.rpm
for size in 50 200 5000 -100; do
  head -c "$size" root/sound.rpm >"root/cut$size.rpm"
done
sed 's/a test/a jest/' root/sound.rpm >root/header.rpm
sed 's/strict mode/strict mood/' root/sound.rpm >root/payload.rpm
sed 's/strict mode/strict mood/' old.rpm >root/old-payload.rpm

submit 1 out ''
expect_equal "$(listing out)" sound.rpm
! grep -E '^(error|warning): ' stderr || fail 'librpm has printed something'
while read -r name status reason; do
  expect_image out "$name.rpm" ".status == \"$status\" and (.reason | test(\"$reason\"))"
done <<'END'
cut50 failed ends within its lead
cut200 failed ends within its signature header
cut5000 failed ends within its header
cut-100 failed ends 100 bytes early
header failed its header does not match its digest
payload failed its payload does not match its digest
old-payload failed its payload does not match its digest
file-digest failed usr/share/text does not match its digest
outside failed lies outside the root
short-column failed does not have one value for each
missing-files failed its payload lacks usr/bin/again
unlisted-file failed a file that its header does not list
short-payload failed its payload (breaks off|is malformed)
oversized failed exceed the limit
long-link failed link .* is too long
compressor failed unknown compressor, brotli
delta refused delta RPM
format-6 refused format 6
kernel refused side by side
page refused does not start as a binary RPM
END
expect_report out 'all(.images[]; .path | test("src.rpm|drpm") | not)'

submit 1 named 'images: ["sound.drpm", "sound-1.0-1.src.rpm"]'
expect_image named sound.drpm '.reason | test("delta RPM")'
expect_image named sound-1.0-1.src.rpm '.reason | test("source RPM")'
