#!/bin/bash
# One run instruments, trains, optimizes and checks, as root and as an ordinary user.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
sample root/bin/used 1
compile root/bin/idle <<<'int main(void) { return 0; }'
sample root/bin/unchecked 2
ln root/bin/used root/bin/alias
root/bin/used >expected
before=$(cksum root/bin/*)
cat >train.sh <<'END'
"$BFARM_ROOT/bin/used" moved && root/bin/unchecked && echo trained >>runs && id -u
END

one_step() {
  submit 0 "$1" 'mode: "optimize", train: "sh train.sh",
    check: ["root/bin/used | cmp - expected", "root/bin/alias moved | grep moved", "! echo >>root/bin/used"]' "${@:2}"
}
exercise() {
  rm -f runs
  one_step "$1"
  same_behaviour root/bin/used "$1/bin/used"
  expect_image "$1" bin/alias '.checked and .profile.kind == "exact"'
  expect_image "$1" bin/unchecked '.status == "rewritten" and .checked == false'
  expect_image "$1" bin/idle '.reason == "training did not run it"'
  expect_text stderr '1 unchecked image'
  expect_equal "$(tail -n 1 "$1.state/logs/train-1.log")" "$2" "the commands' user"
  expect_equal "$(cksum root/bin/*)" "$before" "the real tree"
}
exercise out "$(id -u)"
expect_valid report out.report.json
first=$(steady_report out)

# The profile is kept until an image, a command or its script changes.
if machine_has ptrace 'keeping the profile'; then
  one_step out
  expect_equal "$(wc -l <runs) $(steady_report out)" "1 $first"
  one_step out --retrain
  echo : >>train.sh
  one_step out
  expect_equal "$(wc -l <runs)" 3 "the number of trainings"
fi
submit 0 later 'mode: "optimize", profiles: "out.state/trained.profile"'
diff -r out later

if machine_has root 'both as root and as a user' && machine_has 'user namespaces' 'as a user'; then
  drop_privileges
  exercise user 65534
  diff -r out user
fi
