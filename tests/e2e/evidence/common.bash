# shellcheck shell=bash
# The programs here name their functions for what must happen to them: `kept_...` must be skipped and
# keep its bytes, and `moved_...` must not be skipped.

# build FILE COMPILER FLAG...: builds in/FILE-VARIANT for $ARCH, with its symbols listed in names/.
build() {
  local source=$1 compiler=$2 name
  name=$(basename "${source%.*}")-$compiler$(printf %s "${@:3}" | tr -c 'A-Za-z0-9-' _)
  mkdir -p in names
  if [ "$compiler" = gcc ]; then
    tool gcc -w -fno-toplevel-reorder -fno-reorder-functions -I"$HERE" "$source" -o "in/$name" "${@:3}"
  else
    "$compiler" -w --target="$ARCH-linux-gnu" -I"$HERE" "$source" -o "in/$name" "${@:3}"
  fi
  tool nm -S "in/$name" >"names/$name"
  [ -n "${KEEP_SYMBOLS:-}" ] || tool strip "in/$name"
}

# build_variants FILE: by both compilers, at each level, with and without a fixed address. The
# architectures share the variants between them, unless ALL_VARIANTS is set.
build_variants() {
  if [ "$ARCH" = x86_64 ] || [ -n "${ALL_VARIANTS:-}" ]; then
    build "$1" gcc -O0
    build "$1" gcc -O2 -fno-pie -no-pie
    build "$1" clang-14 -O2
  fi
  if [ "$ARCH" = aarch64 ] || [ -n "${ALL_VARIANTS:-}" ]; then
    build "$1" gcc -O1 -fno-pie -no-pie
    build "$1" gcc -O2 -fPIC -fno-plt -rdynamic
    build "$1" clang-14 -O0 -fno-pie -no-pie
  fi
}

# expect_fates OUTPUT: each program's functions were skipped or not, as their names say.
expect_fates() { python3 "$HERE/fates.py" "$1" || fail "functions met the wrong fate in $1"; }

# check_modes: rewrites all of in/ in each mode, and runs it.
check_modes() {
  local mode program
  export BFARM_PROFILE_DIR=$PWD/counts
  for mode in shuffle instrument optimize; do
    case $mode in
    shuffle) rewrite in shuffle shuffle 1 'options: {trap_old_code: true}' ;;
    instrument) rewrite in instrument instrument ;;
    optimize) rewrite in optimize optimize 0 'profiles: ["counts"], options: {eager: true}' ;;
    esac
    expect_fates $mode
    for program in in/*; do
      same_behaviour "$program" "$mode/${program#in/}"
    done
  done
}
