#!/bin/bash
# A client follows a signed repository through its nights, an update, and the ways back.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"
need apt-get apt-ftparchive gpg gpgconf

export GNUPGHOME=$SCRATCH/keys
mkdir -m 700 keys
gpg -q --batch --passphrase '' --quick-gen-key repository ed25519 sign never 2>/dev/null
gpg --export >key.gpg
gpgconf --kill all
echo "deb [signed-by=$SCRATCH/key.gpg] file:$SCRATCH/out ./" >sources.list

# night STATUS [MEMBERS]
night() {
  submit "$1" out "mode: \"optimize\", profiles: \"counts\", repository: true, keep_nights: 4,
    sign: \"trap 'gpgconf --kill all' EXIT; gpg --batch\", ${2:-}"
}
current() { readlink out/nights/current; }
# client_gets VERSION rewritten|original
client_gets() {
  scratch_apt update
  scratch_apt upgrade
  expect_equal "$(installed_version tool)" "$1"
  expect_equal "$(scratch_dpkg --verify)" '' "what dpkg --verify finds"
  if [ "$2" = original ]; then
    cmp tool/usr/bin/tool installed/usr/bin/tool
  else
    same_behaviour tool/usr/bin/tool installed/usr/bin/tool
  fi
}

two_jobs tool/usr/bin/tool
build_package tool tool 1.0-1 amd64
scratch_dpkg --force-architecture -i root/tool_1.0-1_amd64.deb >/dev/null

# A few instructions are not worth a release, but the repository is there.
count_job tool/usr/bin/tool counts a 60
night 0
expect_image out tool_1.0-1_amd64.deb '.below_least_gain and .gain < 1000 and (.reason | test("not worth"))'
expect_text stdout '1 package fell below "least_gain": tool_1.0-1_amd64.deb'
expect_text stdout '1 package: 0 rewritten, 1 unchanged. 1 image: 0 rewritten, 1 unchanged'
client_gets 1.0-1 original

count_job tool/usr/bin/tool counts a 1000000
night 0
expect_valid report out.report.json
expect_valid manifest out.json
client_gets 1.0-1bfarm1 rewritten
cp installed/usr/bin/tool first-release
cp out/Packages first-list

# Other counts of the same work change nothing, even if the cache is lost. Nor does a short job.
for job in 'a 3333333' 'b 500'; do
  # shellcheck disable=SC2086
  count_job tool/usr/bin/tool counts $job
  rm -r out.state/cache
  night 0
  expect_image out tool_1.0-1_amd64.deb '.cached and .output_version == "1.0-1bfarm1"'
  expect_equal "$(current)" 2
done

# Other work does. Nothing changes for clients until the indexes are signed.
count_job tool/usr/bin/tool counts b 1000000
night 1 'sign: "echo no key >&2; false"'
expect_text stderr 'the repository stays as it was: cannot make the indexes for apt: no key; the command in "sign" exited with 1'
expect_image out tool_1.0-1_amd64.deb '.status == "failed"'
night 1 'sign: "sleep 100; :", timeout_seconds: 1'
expect_text stderr 'ran past'
client_gets 1.0-1bfarm1 rewritten
night 0
client_gets 1.0-1bfarm1.2 rewritten
# A client that read last night's Release file still finds its list and its package.
cmp first-list "out/by-hash/SHA256/$(sha256sum <first-list | cut -c-64)"
test -f out/tool_1.0-1bfarm1_amd64.deb

expect_status 0 "$BFARM" rollback out.json
client_gets 1.0-1bfarm1.3 rewritten
cmp first-release installed/usr/bin/tool
night 0
expect_image out tool_1.0-1_amd64.deb '.reason | test("since a rollback")'
expect_equal "$(current)" 4
expect_status 0 "$BFARM" rollback out.json
client_gets 1.0-1bfarm1.4 original
expect_status 1 "$BFARM" rollback out.json --to 1
expect_text stderr 'night 1 is not kept'
expect_status 0 "$BFARM" rollback out.json --resume
night 0
client_gets 1.0-1bfarm1.5 rewritten
test ! -e out/tool_1.0-1bfarm1_amd64.deb
expect_status 0 "$BFARM" rollback out.json --list
expect_equal "$(awk '{ print $1 }' stdout | xargs)" '4 5 6 7'

# The versions are in the repository, not in the state folder.
rm -r out.state
night 0
expect_equal "$(current)" 7
night 0 'options: {align_code: false}'
client_gets 1.0-1bfarm1.6 rewritten
night 1 'version_suffix: "a1"'
expect_image out tool_1.0-1_amd64.deb '.reason | test("would not replace 1.0-1bfarm1.6")'
grep -qx 'Version: 1.0-1bfarm1.6' out/Packages
night 2 'repository: false, sign: null} | del(.sign) + {'
expect_text stderr 'is a repository'

# Clients get the original files of a package that is no longer optimized.
night 0 'least_gain: 1000000000'
expect_image out tool_1.0-1_amd64.deb .original_files
client_gets 1.0-1bfarm1.7 original

# No way back undoes an update.
night 0
before_update=$(current)
two_jobs tool/usr/bin/tool 7
rm root/*
build_package tool tool 1.0-1+deb12u1 amd64
count_job tool/usr/bin/tool counts a 1000000
night 0
client_gets 1.0-1+deb12u1bfarm1 rewritten
expect_equal "$(grep -c ^Package: out/Packages)" 1
expect_status 0 "$BFARM" rollback out.json --to "$before_update"
client_gets 1.0-1+deb12u1bfarm1.2 original
