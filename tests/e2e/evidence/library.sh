#!/bin/bash
# Code that is read through the C++ library, a virtual function or /proc/self/mem, is left alone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
ARCH=x86_64
need x86_64-linux-gnu-g++

cat >library.cc <<'END'
#include "subjects.h"
#include <fcntl.h>
#include <string>
extern "C" {
LEAF(kept_hashed)
LEAF(kept_constructed)
LEAF(kept_assigned)
LEAF(kept_appended)
LEAF(kept_as_file)
LEAF(kept_sought)
LEAF(kept_by_virtual)
SPACER(after_kept)
LEAF(moved_leaf)
}
struct Reader {
  const char *code;
  APART Reader(const void *code) : code((const char *)code) {}
  APART virtual int first() { return *code; }
};
APART int read_virtually() { return (new Reader((void *)kept_by_virtual))->first(); }
int main() {
  printf("%d\n", read_virtually());
  std::string code((const char *)kept_constructed, 24), other;
  other.assign((const char *)kept_assigned, 24).append((const char *)kept_appended, 24);
  int memory = open("/proc/self/mem", O_RDONLY);
  long first = 0, second = 0;
  pread(memory, &first, sizeof first, (off_t)kept_as_file);
  lseek(memory, (off_t)kept_sought, SEEK_SET);
  read(memory, &second, sizeof second);
  printf("%zx %zx %lx %lx %ld\n", std::hash<std::string>()(code + other),
         std::hash<std::string_view>()({(const char *)kept_hashed, 24}), first, second, moved_leaf(9));
}
END
for level in -O0 -O2; do
  build library.cc gcc -std=c++17 $level -lstdc++
done
check_modes
