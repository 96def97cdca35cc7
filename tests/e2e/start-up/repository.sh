#!/bin/bash
# A package that was released for its tables keeps that release until a profile is clearly better.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/../packages/common.bash"
need apt-ftparchive

two_jobs tool/opt/tool 0 -x c <(echo 'const char *words[9000] = {[0 ... 8999] = "word"};')
build_package tool tool 1 amd64

# night VERSION [MEMBERS]
night() {
  submit 0 out "mode: \"optimize\", repository: true, options: {assume_new_glibc: true}, ${2:-}"
  expect_image out tool_1_amd64.deb ".output_version == \"$1\""
}
night 1bfarm1
count_job tool/opt/tool counts a 300
night 1bfarm1 'profiles: "counts"'
count_job tool/opt/tool counts a 1000000
night 1bfarm1.2 'profiles: "counts"'
night 1bfarm1.2
