#!/bin/bash
# A manifest is read however it was saved, and a mistake in it is named with its mend.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/program
text=$'{\n"root": "root",\n"images": "program",\n"mode": "shuffle",\n"output": "out/"\n}\n'
accepted() {
  cat >m.json
  rm -rf out out.report.json
  expect_status 0 "$BFARM" submit m.json
  expect_equal "$(listing out) $(report out '.images[].status')" 'program rewritten'
}
accepted <<<"$text"
printf '\xef\xbb\xbf%s' "${text//$'\n'/$'\r\n'}" | accepted
iconv -t UTF-16 <<<"$text" | accepted
(printf '\xfe\xff' && iconv -t UTF-16BE <<<"$text") | accepted
ln -s root 'é€😀'
iconv -f UTF-8 -t UTF-16 <<<"${text/'"root",'/'"é€😀",'}" | accepted
for half in '\x00\xd8' '\x00\xdc' '\x00\xd8 \x00' ' '; do
  printf '\xff\xfe%b' "$half" >m.json
  expect_status 2 "$BFARM" submit m.json
  expect_text stderr UTF-8
done

refused() {
  printf %s "$1" >m.json
  expect_status 2 "$BFARM" submit m.json
  expect_text stderr "$2"
}
refused '' 'm.json: the file is empty'
refused '[]' 'expected an object'
refused "${text/'"out/"'/'"out/",'}" "m.json:6:1: string or '}' expected near '}'; remove the comma"
refused "${text/'"mode"'/'// "mode"'}" 'm.json:4:1: '
expect_text stderr 'JSON has no comments'
refused "${text/'"mode"'/'"root"'}" 'give each key once'
refused "${text/images/imgaes}" 'm.json: unknown key "imgaes"; did you mean "images"?'
refused "${text/shuffle/optimise}" '"mode": unknown mode "optimise"; did you mean "optimize"?'
refused "${text/'"program"'/'["a", 3]'}" '"images": item 2: expected a string, but found a number'
refused "${text/program/../program}" 'lies outside "root"'
refused "${text/program/*.so}" 'matches no program or library'
refused "${text/out\//root}" 'inputs are never modified'
refused "${text/out\//.}" 'inputs are never modified'
refused "${text/'"root",'/'"nowhere",'}" '"root": cannot use'
refused "${text/'"mode"'/'"report": "m.json", "mode"'}" 'would replace the manifest'
refused "$(printf '[%.0s' {1..3000})" 'maximum parsing depth'
truncate -s 17M m.json
expect_status 2 "$BFARM" submit m.json
expect_text stderr 'larger than the limit'
