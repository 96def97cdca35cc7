#!/bin/bash
# Emacs saves the addresses of its functions in dumps. Any build's dump serves every other build.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need emacs-nox
packaged=$(echo /usr/libexec/emacs/*/*/emacs.pdmp)
[ -f "$packaged" ] || skip "this is not Debian's Emacs"
export HOME=$PWD

# A dump names its compiled Lisp relative to the program, so each build needs a tree around it.
furnish() { ln -s /usr/{lib,libexec,share} "$1/usr"; }
build() {
  rewrite stock "$1" "$2" 1 "images: \"usr/bin/emacs-nox\", ${3:-}"
  expect_report "$1" '.images[0].functions.rewritten > 500'
  furnish "$1"
}
# evaluate BUILD DUMP LISP
evaluate() { "$1/usr/bin/emacs-nox" --dump-file "$2" -Q --batch --eval "$3"; }

work="(let ((squares (make-hash-table :test 'equal)))
  (dotimes (i 2000) (puthash (number-to-string i) (* i i) squares))
  (garbage-collect)
  (prin1 (list (gethash \"77\" squares) (sha1 \"text\") (string-to-list (encode-coding-string \"text\" 'utf-16)))))"
# Dumping wants each loaded unit's file as a pair of names, which count from the program.
rename_units='(mapatoms (lambda (symbol)
  (let* ((code (symbol-function symbol))
         (unit (and (subr-native-elisp-p code) (subr-native-comp-unit code)))
         (file (and unit (native-comp-unit-file unit))))
    (when (stringp file)
      (setq file (replace-regexp-in-string ".*/lib/emacs/" "../lib/emacs/" file))
      (native-comp-unit-set-file unit (cons file file))))))'

mkdir -p stock/usr/bin counts
cp "$(command -v emacs-nox)" stock/usr/bin
furnish stock
expected=$(evaluate stock "$packaged" "$work")
[[ $expected == '(5929 '* ]] || fail "the original prints $expected"
build shuffled shuffle
build instrumented instrument
BFARM_PROFILE_DIR=$PWD/counts evaluate instrumented "$packaged" "$work" >/dev/null
build optimized optimize 'profiles: ["counts"], options: {eager: true}'

builds=(stock shuffled instrumented optimized)
for maker in "${builds[@]}"; do
  expect_status 0 evaluate "$maker" "$packaged" "(progn $rename_units (dump-emacs-portable \"$PWD/dump\"))"
  for user in "${builds[@]}"; do
    expect_equal "$(evaluate "$user" "$PWD/dump" "$work")" "$expected" "the output of $user, with the dump of $maker,"
  done
done
