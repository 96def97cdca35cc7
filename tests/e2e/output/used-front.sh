#!/bin/bash
# Notes and tables that a program uses stay where they are, also through every stripper.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"
need aarch64-linux-gnu-gcc qemu-aarch64 ld.lld ld.mold eu-strip llvm-strip

cat >program.c <<'END'
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#define HIDDEN __attribute__((visibility("hidden")))
extern const unsigned label[] HIDDEN;
extern const ElfW(Ehdr) __ehdr_start HIDDEN;
int answer = 42;
#if defined POINTER
const unsigned *volatile pointer = label;
#define WORDS pointer
#elif defined DISTANCE
__asm__(".pushsection .rodata\n.balign 4\ndistance: .long label - .\n.popsection");
extern const int distance HIDDEN;
#define WORDS ((const unsigned *)((const char *)&distance + distance))
#elif defined OWN_NOTE
// Only the program headers lead to it, and it leads on to `answer`.
__asm__(".pushsection .note.acme,\"a\",%note\n.balign 4\n"
        ".long 4,4,77\n.asciz \"acm\"\n.long answer - .\n.popsection");
static const unsigned *find_answer(void) {
  const char *base = (const char *)&__ehdr_start;
  const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
  for (const ElfW(Phdr) *header = headers; header < headers + getauxval(AT_PHNUM); header++)
    for (size_t at = 0; header->p_type == PT_NOTE && at < header->p_memsz; at += 4) {
      const int *word = (const int *)(base + header->p_vaddr + at);
      if (*word == 77 && word[1] == 0x6d6361)
        return (const unsigned *)((const char *)(word + 2) + word[2]);
    }
  return NULL;
}
#define WORDS find_answer()
#else
#define WORDS label
#endif
__attribute__((noipa)) void show(void) { printf("%x %x\n", WORDS[0], WORDS[2] * (WORDS[0] != 42)); }
int main(void) {
  show();
  const ElfW(Ehdr) *below = (const ElfW(Ehdr) *)getauxval(AT_PHDR) - 1;
  printf("%.3s %d\n", below->e_ident + 1, below->e_phnum == getauxval(AT_PHNUM));
  return (size_t)&__ehdr_start + __ehdr_start.e_phoff != getauxval(AT_PHDR);
}
END
seq -f 'int exported_%g;' 400 >many.c
echo 'char zeros[1 << 20];' >zeros.c
mkdir linkers && ln -s "$(command -v ld.lld)" "$(command -v ld.mold)" linkers/

# variant NAME SECTION FLAG...
variant() {
  compile "in/$1-$ARCH" -B linkers -Wl,--build-id ${2:+"-Wl,--defsym=label=ADDR($2)"} "${@:3}" <program.c
}
for ARCH in x86_64 aarch64; do
  variant id .note.gnu.build-id
  variant large .note.gnu.build-id many.c -rdynamic
  variant pointer .note.gnu.build-id -DPOINTER
  variant fixed .note.gnu.build-id -no-pie -fno-pie -Wl,--build-id=0x12345678
  variant own-note '' -DOWN_NOTE
  variant lld .note.gnu.build-id -fuse-ld=lld
  variant mold '' -DOWN_NOTE -fuse-ld=mold
  variant table .gnu.hash -rdynamic
done
ARCH=x86_64
variant distance .note.ABI-tag -DDISTANCE
variant static-pie .note.gnu.build-id -static-pie
variant zeros .note.gnu.build-id zeros.c
variant plain .init
variant static .init -static

# Linux 4.17 to 5.3 start no program whose segments share a page, of the largest size.
expect_own_pages() {
  local page=4096 next=0 type address size
  [ "$ARCH" = x86_64 ] || page=65536
  while read -r type _ address _ _ size _; do
    [ "$type" = LOAD ] || continue
    ((address / page >= next)) || fail "segments of $1 share a page at $address"
    next=$(((address + size + page - 1) / page))
  done < <(readelf -lW "$1")
}

rewrite_in_all_modes in
export BFARM_PROFILE_DIR=$PWD/counts
for mode in "${MODES[@]}"; do
  expect_report "$mode" 'all(.images[]; .status == "rewritten")'
  for program in in/*; do
    ARCH=${program##*-} output=$mode/${program#in/}
    tool strip "$output" -o by-strip
    tools=(by-strip)
    if [ "$mode" = instrument ]; then
      eu-strip "$output" -o by-eu-strip
      llvm-strip "$output" -o by-llvm-strip
      tools+=(by-eu-strip by-llvm-strip)
    fi
    for result in "$output" "${tools[@]}"; do
      same_behaviour "$program" "./$result"
      expect_own_pages "$result"
      # Kernels before 5.18 take the address of the program headers from their offset.
      [[ $program = in/fixed* ]] || readelf -lW "$result" |
        awk '$1 == "PHDR" && substr($2, 3) != substr($3, 13) { exit 1 }' || fail "$result of $output has misplaced headers"
    done
  done
done
# Where the file allows, the headers stay in its first part.
readelf -hW shuffle/large-x86_64 >header
expect_text header ' 4096 (bytes into file)'
