# shellcheck shell=bash
# Two nights of a batch of this machine's programs, with the troubles that a real one has.

# make_root: copies them to root/.
make_root() {
  local name
  need gawk sqlite3 /usr/bin/python3.11
  mkdir -p root/usr/{bin,lib}
  cp /usr/bin/{python3.11,gawk,sed,grep,dd,wc,cat,cp,ls,mv,rm} root/usr/bin
  for name in libc.so.6 libsqlite3.so.0 libstdc++.so.6; do
    cp "$(tool gcc -print-file-name="$name")" root/usr/lib
  done
  cp "$(readelf -lW /usr/bin/sed | sed -n 's/.*interpreter: \(.*\)]/\1/p')" root/usr/lib
  echo 'a signature that was added' >>root/usr/lib/libc.so.6
  head -c 30000 /usr/bin/tar >root/usr/bin/tar
  compile anonymous -Wl,--build-id=none <<<'int main(void) { return 0; }'
  for name in {10..49}; do
    cp anonymous "root/usr/bin/anonymous$name"
  done
}

# night NUMBER [ARGUMENT...]: submits it, and keeps what it prints in nightNUMBER.out and .err.
night() {
  mkdir -p "uploads$1"
  python3 "$HERE/nights.py" "$1" "uploads$1/perf.data"
  manifest root out optimize 0 "profiles: [\"uploads$1\"], report: \"night$1.json\", options: {index_symbols: true}"
  expect_status 1 "$BFARM" submit out.json -j 2 "${@:2}"
  mv stdout "night$1.out"
  mv stderr "night$1.err"
}

# By the second, grep is idle, more of sed runs, wc is damaged, and tar is damaged in another way.
play_nights() {
  make_root
  night 1
  head -c 20000 /usr/bin/wc >root/usr/bin/wc
  head -c 40 /usr/bin/tar >root/usr/bin/tar
  mkdir uploads2
  : >uploads2/empty.profile
  night 2
}
