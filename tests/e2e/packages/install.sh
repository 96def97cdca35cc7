#!/bin/bash
# A rewritten package upgrades its original, and differs from it only as it must.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"

long=usr/share/$(printf 'long%.0s' {1..40})
sample tool/usr/bin/tool
sample "tool/$long/ünï helper" 1
ln tool/usr/bin/tool tool/usr/bin/alias
ln -s tool tool/usr/bin/link
echo data >tool/usr/share/data
if machine_has root 'a member of another owner'; then chown 1:2 tool/usr/bin/tool; fi
chmod 2751 tool/usr/bin/tool
package tool xz
mkdir -p addon/usr
package addon gzip 'Depends: tool (= 2:1.0-1)'

submit 0 out 'images: "*.deb"'
new=out/tool_1.0-1bfarm1~shuffled_all.deb
expect_equal "$(listing out)" "${new#out/}"
expect_image out addon_1.0-1_all.deb '.status == "unchanged"'
expect_image out tool_1.0-1_all.deb '.output_version == "2:1.0-1bfarm1~shuffled"'
expect_report out '[.images[] | select(.package and .status == "rewritten")] | length == 2'
expect_valid report out.report.json
expect_equal "$(dpkg-deb -f $new Source)" 'tool (2:1.0-1)'
(($(dpkg-deb -f $new Installed-Size) > 100)) || fail "Installed-Size has not grown"
all_but_sizes() { dpkg-deb -c "$1" | awk '{ $3 = ""; print }'; }
expect_equal "$(all_but_sizes $new)" "$(all_but_sizes root/tool_*.deb)"

scratch_dpkg -i root/tool_*.deb >/dev/null
scratch_dpkg -i $new root/addon_*.deb >/dev/null
expect_equal "$(scratch_dpkg --verify)" '' "what dpkg --verify finds"
(cd installed && md5sum --quiet -c var/lib/dpkg/info/tool.md5sums)
same_behaviour tool/usr/bin/tool installed/usr/bin/alias
same_behaviour "tool/$long/ünï helper" "installed/$long/ünï helper"

submit 0 out 'images: "*.deb"'
expect_image out tool_1.0-1_all.deb .cached
submit 0 out 'version_suffix: "+fast2"'
expect_equal "$(listing out)" tool_1.0-1+fast2~shuffled_all.deb

# An installed package's members can be trained and checked.
need_machine 'mount namespaces'
cp root/tool_*.deb installed/
scratch_dpkg -i root/tool_*.deb >/dev/null 2>&1
submit 0 trained 'root: "installed", images: "*.deb", mode: "optimize", least_gain: 0, train: "installed/usr/bin/tool", check: "installed/usr/bin/alias"'
expect_report trained '[.images[] | select(.checked)] | length == 1'
dpkg-deb -x trained/*.deb unpacked
same_behaviour tool/usr/bin/tool unpacked/usr/bin/tool
