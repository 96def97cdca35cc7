# shellcheck shell=sh
# programs: /usr/bin/gs
# packages: ghostscript groff
prepare() {
  generate text 1 3000 | groff -Tps >train.ps
  generate text 2 14000 | sed '0~9s/^/.SH\n/; 0~4s/^/.B /' | groff -man -Tps >test.ps
}
train() { /usr/bin/gs -q -dBATCH -dNOPAUSE -sDEVICE=pgmraw -r60 -o - train.ps; }
measure() { /usr/bin/gs -q -dBATCH -dNOPAUSE -sDEVICE=pbmraw -r100 -o - test.ps; }
