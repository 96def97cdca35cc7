// arch: x86_64 aarch64
// may-skip: x86_64 aarch64
// The return address is taken after a call, and meets its bound elsewhere, by way of a variable.
#include <stdio.h>

extern char _end[];
static char *volatile last_caller;
static volatile int calls;

__attribute__((noipa)) void count_call(void) {
  calls++;
}

__attribute__((noipa)) void note_caller(void) {
  count_call();
  last_caller = __builtin_return_address(0);
}

__attribute__((noipa)) int is_own(char *address) {
  return address < _end;
}

__attribute__((noipa)) int count_own_calls(int count) {
  int own = 0;
  for (int i = 0; i < count; i++) {
    note_caller();
    own += is_own(last_caller);
  }
  return own;
}

int main(void) {
  printf("%d\n", count_own_calls(100000));
}
