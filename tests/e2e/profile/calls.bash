# shellcheck shell=bash
# For tests on calls.s.

# calls OUTPUT SHIFT [FLAG...]
calls() {
  mkdir -p "$(dirname "$1")"
  tool gcc -Wa,--defsym,SHIFT="$2" -o "$1" "$HERE/calls.s" "${@:3}"
}

# inline OUTPUT PROFILE [OPTIONS]: optimizes root/program.
inline() {
  rewrite root "$1" optimize 0 "profiles: [\"$2\"], options: ({keep_breakpoints: false} + {${3:-}})"
  same_behaviour root/program "$1/program"
}

# guessed PROGRAM: the function that the pointer is compared with, if any.
guessed() {
  tool objdump -d "$1" | { grep -A1 'mov .*,-0x8(%rsp)' || true; } | sed -nE 's/.*lea .*<([a-z]+).*/\1/p' | sort -u
}

# fdata PROFILE: its records, as `FUNCTION+OFFSET FUNCTION+OFFSET COUNT`.
fdata() {
  "$BFARM" profile convert --to fdata --image root/program -o edges.fdata "$1"
  sed 's,/1 , ,g; s/\[unknown\]/unknown/g' edges.fdata | awk '{ print $2 "+" $3, $5 "+" $6, $8 }'
}
