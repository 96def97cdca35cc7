#!/bin/bash
# By rpm's own order, outputs lie between the original and its updates, whatever the suffix.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/rpm.bash"

# ascending RELEASE...
ascending() {
  rpm --eval "%{lua: local last; for next in ('$*'):gmatch('%S+') do
    if last and rpm.vercmp(last, next) >= 0 then print(last .. ' is not below ' .. next .. '. ') end; last = next end}" >disorder
  expect_equal "$(cat disorder)" '' disorder
}

# with_suffix SUFFIX: adds the outputs' releases to ./releases-ORIGINAL.
with_suffix() {
  local release output
  submit 0 out "version_suffix: \"$1\""
  for release in "${originals[@]}"; do
    output=$(report out ".images[] | select(.path == \"tool-1.0-$release.$CPU.rpm\") | .output")
    expect_equal "$(query "out/$output" --qf '%{NVRA}.rpm')" "$output"
    query "out/$output" --qf '%{RELEASE} ' >>"releases-$release"
  done
}

originals=(1.el9 3 '0.1~beta')
for release in "${originals[@]}"; do tool_rpm tool "$release"; done
for suffix in bfarm1 bfarm1.2 bfarm1.10 bfarm2; do with_suffix $suffix; done
for release in "${originals[@]}"; do
  read -ra ours <<<"$(cat "releases-$release")"
  for update in _1 .1 .0.1 .el9 .alma.1; do
    ascending "$release" "${ours[0]/shuffled/instrumented}" "${ours[0]%~*}" "${ours[@]:1}" "$release$update"
    # To rpm before 4.15 a caret is a dot.
    [ $update = .alma.1 ] || ascending "$release" "${ours[@]/^/.}" "$release$update"
  done
  ascending "${ours[-1]}" 4
done

submit 0 out 'version_suffix: "1"'
expect_report out '.warnings | any(test("can hide an update.*yum"))'
submit 1 out 'version_suffix: "+"'
expect_image out "tool-1.0-3.$CPU.rpm" '.reason | test("would not sort above its original")'
