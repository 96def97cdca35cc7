# shellcheck shell=bash
# The portable build's main job. The test defines `portable ARGUMENT...`, which runs its bfarm on
# the files in the folder `home`.

# work TREE: SQLite's shell and library from there, on some queries.
work() {
  LD_LIBRARY_PATH=$1/usr/lib/$ARCH-linux-gnu "${emulator[@]}" "$1/usr/bin/sqlite3" :memory: \
    'CREATE TABLE t AS SELECT value AS n, hex(value * 7919) AS h FROM generate_series(1, 5000);
     CREATE INDEX i ON t (h);
     SELECT count(DISTINCT h), sum(n), max(h) FROM t WHERE h LIKE "%33%";'
}

# main_job SYSTEM: instruments, trains and optimizes the SQLite of that root.
main_job() {
  local library=usr/lib/$ARCH-linux-gnu/libsqlite3.so.0
  emulator=()
  [ "$ARCH" = "$(uname -m)" ] || emulator=("qemu-$ARCH" -L "$1")
  install -D "$1/usr/bin/sqlite3" home/in/usr/bin/sqlite3
  install -D "$1/$library" "home/in/$library"
  mkdir home/counts
  work home/in >expected
  [ -s expected ] || fail "the original prints nothing to compare"

  (cd home && manifest in counting instrument && manifest in out optimize 0 'profiles: ["counts"]')
  expect_status 0 portable submit counting.json
  BFARM_PROFILE_DIR=$PWD/home/counts work home/counting | cmp - expected
  expect_status 0 portable submit out.json
  expect_report home/out '[.images[].status] == ["rewritten", "rewritten"]'
  work home/out | cmp - expected

  rewrite home/in usual optimize 0 'profiles: ["home/counts"]'
  diff -r usual home/out
}
