#!/bin/bash
# A static program that adds the file offsets of its notes to its ELF header still finds them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need aarch64-linux-gnu-gcc qemu-aarch64

cat >program.c <<'END'
#include <link.h>
#include <stdio.h>
extern const ElfW(Ehdr) __ehdr_start;
int main(void) {
  const char *base = (const char *)&__ehdr_start;
  const ElfW(Phdr) *headers = (const void *)(base + __ehdr_start.e_phoff);
  for (int i = 0; i < __ehdr_start.e_phnum; i++)
    if (headers[i].p_type == PT_NOTE)
      printf("%.3s\n", base + headers[i].p_offset + sizeof(ElfW(Nhdr)));
}
END
for ARCH in x86_64 aarch64; do
  compile "in/pic-$ARCH" -static -Wl,--build-id <program.c
  compile "in/fixed-$ARCH" -static -Wl,--build-id -fno-pie <program.c
  compile "in/unoptimized-$ARCH" -static -Wl,--build-id -O0 -s <program.c
  compile "in/plain-$ARCH" -static <<<'int puts(const char *); int main(void) { puts("GNU"); }'
done
rewrite in out shuffle
for program in in/*; do
  ARCH=${program##*-}
  same_behaviour "$program" "out/${program#in/}"
  expect_equal "$(sort -u after.out)" GNU "the names of the notes in $program"
done
# glibc's own use of the header leaves the program headers on the page that core dumps hold.
for program in out/plain-*; do
  readelf -hW "$program" >header
  expect_text header ' 64 (bytes into file)'
done
