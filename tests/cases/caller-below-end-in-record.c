// arch: x86_64 aarch64
// may-skip: x86_64 aarch64
// The return address is stored along with another field, which AArch64 does in one instruction.
#include <stdio.h>

extern char _end[];

struct record {
  char *caller;
  long size;
};

__attribute__((noipa)) void note(struct record *record, long size) {
  record->caller = __builtin_return_address(0);
  record->size = size;
}

__attribute__((noipa)) int is_own(char *address) {
  return address < _end;
}

int main(void) {
  static struct record records[4];
  int own = 0;
  for (int i = 0; i < 100000; i++) {
    note(&records[i % 4], i);
    own += is_own(records[i % 4].caller);
  }
  printf("%d\n", own);
}
