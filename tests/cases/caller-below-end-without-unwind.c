// arch: x86_64 aarch64
// may-skip: x86_64 aarch64
// flags: -fno-asynchronous-unwind-tables -fno-unwind-tables
// No unwind record says where the return address lies, and it only moves within the frame.
#include <stdio.h>

extern char _end[];

struct record {
  long size;
  char *caller;
};

__attribute__((noipa)) int is_own(struct record *record) {
  return record->caller < _end;
}

__attribute__((noipa)) int note(long size) {
  struct record record = {size, __builtin_return_address(0)};
  return is_own(&record);
}

int main(void) {
  int own = 0;
  for (int i = 0; i < 100000; i++)
    own += note(i);
  printf("%d\n", own);
}
