#!/bin/bash
# shellcheck disable=SC2016 # Each check is shell text.
# Real work for many programs, in many languages.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

cat /src/postgresql/src/common/*.c >text

check coreutils 'sort -f text | uniq -c | sort -rn | cut -c1-60 | tr a-z A-Z | fmt | tac | od -x | md5sum
  seq 1000000007 1000001007 | factor; base32 text | b2sum; date -ud "2001-02-03 + 90 days"; printf "%.30g\n" 0.1'
check 'grep, sed, awk and diff' 'grep -cP "\b(\w+) \1\b" text; sed -E "s/([a-z]+)_([a-z]+)/\2_\1/g" text >swapped
  gawk "{ for (i = 1; i <= NF; i++) n[\$i]++ } END { print length(n), n[\"if\"] }" text; ! diff text swapped'
check 'busybox, a static program' 'busybox sh -c "busybox sort text | busybox awk \"{ print NF }\" | busybox bzip2"'
for packer in 'gzip -n' bzip2 xz 'xz -T2' zstd 'zstd -19'; do
  check "$packer" "$packer <text >packed; $packer -d <packed | cmp - text; cat packed"
done
check ripgrep 'rg --sort path -in "\b\w+_(init|free)\(" /src/postgresql; rg -j4 -c "\p{Lu}{5,}" /src/perl | sort
  ! rg "(unclosed" text 2>&1'
for digest in md5 sha1 sha256 sha512 sha3-256 blake2b512 sm3; do
  check "openssl $digest" "openssl dgst -$digest <text"
done
for cipher in aes-128-cbc aes-256-ctr chacha20 camellia-128-cbc des-ede3-cbc; do
  check "openssl $cipher" "openssl enc -$cipher -pbkdf2 -nosalt -k key <text >secret
    openssl enc -d -$cipher -pbkdf2 -nosalt -k key <secret | cmp - text; cat secret"
done
for key in RSA 'EC -pkeyopt group:P-256' 'EC -pkeyopt group:P-384' ED25519; do
  check "openssl $key" "openssl genpkey -algorithm $key -out key 2>/dev/null
    openssl req -x509 -key key -subj /CN=sweep -out certificate; openssl verify -check_ss_sig -CAfile certificate certificate"
done
check git 'export GIT_{AUTHOR,COMMITTER}_{NAME=a,EMAIL=a@example.org,DATE=2001-02-03T04:05:06Z}
  git init -qb main repository; cd repository; cp /src/postgresql/src/common/*.c .; git add .; git commit -qm one
  git checkout -qb side; sed -i s/static/STATIC/ ./*.c; git commit -qam two; git checkout -q main; git mv sha2.c moved.c
  git commit -qm three; git merge -q --no-edit side; git gc -q; git fsck; git log -p --stat --graph; git blame moved.c'
check sqlite 'sqlite3 database "create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 20000)
  select i, i * 7919 % 1009 k, printf(\"%x\", i) s from n; create index x on t(k, s);
  select k, json_group_array(s), rank() over (order by sum(i)) from t group by k; pragma integrity_check"'
check jq 'jq -Rn "[inputs | ascii_downcase | scan(\"[a-z]{9,}\")] | group_by(.) | map({(.[0]): length}) | add" text'
check file 'file /src/postgresql/src/common/* /usr/share/zoneinfo/Asia/*'
check ruby 'ruby -rjson -rzlib -ryaml -rbigdecimal -e "
  words = File.read(%q(text)).scan(/\w+/).tally.sort; fiber = Fiber.new { words.each { Fiber.yield _1 } }
  100.times { p fiber.resume }; GC.start; 4.times.map { |i| Thread.new { (3**(999 * i)).to_s } }.each { puts _1.value }
  puts Zlib.crc32(words.to_json), words.first(50).to_yaml, BigDecimal(2).sqrt(99); (raise %q(x) rescue p \$!)"'
for lua in lua5.4 luajit; do
  has $lua && check $lua "$lua /sweep/inputs/words.lua <text"
done

ppmforge -seed 1 -width 128 -height 96 -clouds >picture.ppm 2>/dev/null
for format in pnmtopng:pngtopam pnmtojpeg:jpegtopnm pamtotiff:tifftopnm ppmtobmp:bmptopnm pamtojpeg2k:jpeg2ktopam; do
  check "netpbm ${format%:*}" "${format%:*} picture.ppm >coded; ${format#*:} coded | pamscale 1.7 | pnmrotate 20 | pamsumm -mean"
done
[ -z "${EMULATED:-}" ] || exit 0

check gdb 'g++ -g /sweep/inputs/containers.cc -pthread -o debugged
  gdb -nx -batch -ex "catch throw" -ex run -ex bt -ex "up 1" -ex "info locals" -ex "python print(gdb.newest_frame().older().name())" \
    ./debugged | sed -E "s/0x[0-9a-f]+|(process|LWP) [0-9]+|Catchpoint [0-9.]+//g"'
check valgrind 'valgrind -q ./debugged'
for codec in libx264 libx265 libvpx-vp9 mpeg4 ffv1 mjpeg libaom-av1 libtheora; do
  check "ffmpeg $codec" "ffmpeg -v error -y -f lavfi -i testsrc2=s=128x96:d=0.24 -threads 1 -c:v $codec -cpu-used 5 film.mkv
    ffmpeg -v error -i film.mkv -vf scale=200:150,format=rgb24 -f framemd5 -"
done
for codec in libopus libmp3lame libvorbis flac aac; do
  check "ffmpeg $codec" "ffmpeg -v error -y -f lavfi -i sine=d=1 -c:a $codec sound.mka; ffmpeg -v error -i sound.mka -f md5 -"
done
for format in png jpg webp tiff gif; do
  check "ImageMagick $format" "convert-im6.q16 picture.ppm -resize 150% -blur 2 -swirl 40 picture.$format; convert-im6.q16 picture.$format ppm:-"
done
check php 'php8.2 -n -r "preg_match_all(\"/\\\\w+/\", file_get_contents(\"text\"), \$m); \$c = array_count_values(\$m[0]); ksort(\$c);
  function g(\$c) { yield from \$c; } foreach (g(\$c) as \$k => \$v) try { echo intdiv(9, \$v - 1); } catch (Error \$e) { echo json_encode(\$k); }"'
check tcl 'echo "puts [lsort -unique [regexp -all -inline {[A-Z]\w+} [read [open text]]]]; puts [expr {3**999}]" | tclsh8.6'
check guile 'guile-3.0 -c "(define (f n) (if (< n 2) n (+ (f (- n 1)) (f (- n 2)))))
  (display (list (f 25) (call/cc (lambda (k) (map k (iota 9)))) (catch #t (lambda () (car 1)) (lambda (k . _) k)) (expt 7 999)))"'
check erlang 'erl -noshell -eval "S = self(), [spawn(fun() -> S ! lists:sum(lists:seq(1, N * 99)) end) || N <- lists:seq(1, 999)],
  io:format(\"~p~n\", [{lists:sum([receive X -> X end || _ <- lists:seq(1, 999)]), catch 1 div length([]) == 0 andalso no}]), halt()." | sed -n 1p'
check java '/usr/lib/jvm/java-17-openjdk-*/bin/java -Xmx64m /sweep/inputs/Words.java text'
check R 'Rscript -e "set.seed(1); m <- matrix(rnorm(3600), 60); print(svd(m)\$d); print(summary(lm(mpg ~ ., mtcars))); print(fft(1:64))"'
check e2fsprogs 'mke2fs -q -t ext4 -d /src/postgresql/src/common disk 8M >&2; e2fsck -fn disk >&2; debugfs -R "cat sha2.c" disk'
check ssh-keygen 'ssh-keygen -qt ecdsa -N "" -f identity; ssh-keygen -Y sign -f identity -n file text
  ssh-keygen -Y check-novalidate -n file -s text.sig <text | cut -d " " -f 1-3'
check gnupg 'gpg --batch --passphrase key --pinentry-mode loopback -c <text >sealed; gpg --batch --passphrase key --pinentry-mode loopback -d <sealed'
check systemd 'systemd-analyze calendar --base-time=2020-01-01 --iterations=9 "Mon *-*-1..7 04:00" | grep -v "From now"'
# These are refused themselves, but run on rewritten libraries.
check node 'node -e "console.log(require(\"zlib\").gzipSync(require(\"fs\").readFileSync(\"text\")).length, (1e6).toLocaleString(\"de\"))"'
check fzf 'fzf --filter shactx <text'
