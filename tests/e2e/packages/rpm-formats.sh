#!/bin/bash
# Every compressor, digest and form of RPM comes out in kind, the same for any user and any -j.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/rpm.bash"
need rpm2archive

tool_rpm plain 1 -D '_binary_payload w.ufdio'
tool_rpm gzip 1 -D '_binary_payload w1.gzdio' -D '_binary_filedigest_algorithm 1'
tool_rpm bzip2 1 -D '_binary_payload w1.bzdio' -D '_binary_filedigest_algorithm 10'
tool_rpm lzma 1 -D '_binary_payload w1.lzdio'
for change in long-sizes file-signatures signature; do
  alter_rpm "root/plain-1.0-1.$CPU.rpm" "root/$change.rpm" $change
done
# Enough for two threads of either compressor.
truncate -s 20M tool/usr/share/zeros
tool_rpm xz 1 -D '_binary_payload w0.xzdio'
tool_rpm zstd 1 -D '_binary_payload w1.zstdio'

submit 0 out '' -j3
expect_equal "$(find out -name '*.rpm' | wc -l)" 9
expect_sound out/*
kind='%{PAYLOADCOMPRESSOR} %{FILEDIGESTALGO} %|LONGFILESIZES?{long}|'
while read -r input output; do
  expect_equal "$(query "out/$output" --qf "$kind")" "$(query "root/$input" --nosignature --qf "$kind")"
  [ "$input" = long-sizes.rpm ] ||
    expect_equal "$(rpm2cpio "out/$output" | sha256sum)" "$(query "out/$output" --qf '%{PAYLOADDIGESTALT}  -')"
  rm -rf files && mkdir files
  rpm2archive -n - <"out/$output" | tar -xC files
  same_behaviour {tool,files}/usr/bin/tool
  cmp {tool,files}/usr/share/text
  [ files/usr/bin/tool -ef files/usr/bin/again ] || fail "the hard link of $output is broken"
  sum=sha256sum
  [[ $input != gzip* ]] || sum=md5sum
  [[ $input != bzip2* ]] || sum=sha512sum
  query "out/$output" --qf '[%{FILEDIGESTS}  files%{FILENAMES}\n]' | grep -v '^ ' | $sum -c --quiet
done < <(report out '.images[] | select(.output_version) | "\(.path) \(.output)"')
! grep -q 'an old signature' out/signature.rpm || fail 'a signature that cannot hold was kept'

# Signatures of single files stay with their files, unless those have changed.
for tag in FILESIGNATURES VERITYSIGNATURES; do
  query out/file-signatures.rpm --qf "[%{FILENAMES} %{$tag}\n]" >marks
  expect_equal "$(grep -E '/(again|tool|text) ' marks | paste -sd ,)" \
    "/usr/bin/again ,/usr/bin/tool ,/usr/share/text $(printf /usr/share/text | md5sum | cut -c -32)"
done

# Neither rpm's configuration nor the user's counts.
drop_privileges
echo '%_xz_memlimit 1' >>"$HOME/.rpmmacros"
RPM_CONFIGDIR=$SCRATCH/none submit 0 again 'state: "another"' -j1
diff -r out again
