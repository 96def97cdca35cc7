#!/bin/bash
# Tables in C that start as a vtable does, and library functions under the names that flags give them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need x86_64-linux-gnu-gcc clang-19

cat >tables.c <<'C'
#include "subjects.h"
LEAF(kept_first_in_data)
LEAF(kept_of_module)
LEAF(kept_of_next_module)
LEAF(kept_from_end)
// The start files put a zero and a pointer to itself before this.
struct { const char *name; void *target; } hooks[] = {{"Store", kept_first_in_data}};
struct module { const char *file, *name; } module = {"net.c", "Net2"};
struct { long number; struct module *module; void *target; } numbered[] = {
    {0, &module, kept_of_module}, {1, &module, kept_of_next_module}};
long apart[16] = {1};
struct { long uses, flags; void *target; } counted[2] = {{1, 2, kept_from_end}};
volatile int one = 1;
APART int last(long count) { return *(unsigned char *)counted[count - 1].target; }
int main(void) {
  for (int i = 0; i < one; i++) printf("%x\n", *(unsigned char *)hooks[i].target);
  for (int i = 0; i <= one; i++) printf("%x\n", *(unsigned char *)numbered[i].target);
  printf("%x\n", last(one));
}
C
cat >calls.c <<'C'
#include "subjects.h"
#include <fcntl.h>
#include <sys/uio.h>
LEAF(kept_as_file)
LEAF(kept_as_text)
LEAF(kept_in_vector)
LEAF(kept_as_stream)
volatile size_t four = 4;
int main(void) {
  char code[3][8] = {0};
  pread(open("/proc/self/mem", O_RDONLY), code[0], four, (off_t)kept_as_file);
  strncpy(code[1], (char *)kept_as_text, four);
  fread(code[2], 1, 4, fmemopen(kept_as_stream, 4, "r"));
  writev(1, (struct iovec[]){{code, sizeof code}, {kept_in_vector, 4}}, 2);
}
C
build tables.c gcc -O2
build tables.c clang-19 -O0
build tables.c clang-19 -O2
build tables.c clang-19 -O2 -fno-pie -no-pie
build calls.c gcc -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64
check_modes
