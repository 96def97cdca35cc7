# shellcheck shell=bash
# -o takes the executable as it is, since other tests are using it.
run_make() { make -s -C "$REPOSITORY" BUILD="$BUILD" -o "$BUILD/bfarm" "$@"; }

# The names in a table of commands in the source.
commands_in() { sed -nE 's/^ +\{"([a-z-]+)", \w+_(main|command),.*/\1/p' "$REPOSITORY/coordinator/$1"; }

# Every command that takes options, one a line.
all_commands() {
  commands_in main.c | grep -vx profile
  commands_in cli/profile.c | sed 's/^/profile /'
}

# options_of WORD...
options_of() { "$BFARM" "$@" --help | sed -n '/^Options:/,$p' | cut -c 7- | grep -oE '^--[a-z-]+'; }
