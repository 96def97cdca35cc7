# shellcheck shell=sh
# programs: /usr/sbin/mariadbd
# packages: mariadb-server-core
prepare() {
  for set in train test; do
    { echo 'CREATE DATABASE d;' && echo 'USE d;' && python3 "$BENCH/inputs/gensql.py" $set 6000; } |
      sed '/^ANALYZE/d; s/TEMP TABLE/TABLE/; s/ text/ varchar(20)/' >$set.sql
  done
}
run() {
  /usr/sbin/mariadbd --no-defaults --bootstrap --user="$(id -un)" --datadir="$SCRATCH" --skip-innodb \
    --default-storage-engine=MEMORY --log-warnings=0 <"$1.sql"
}
train() { run train; }
measure() { run test; }
