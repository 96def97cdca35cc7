// arch: x86_64 aarch64
// flags: -fPIC -pie -Wl,--no-relax
// may-skip: x86_64 aarch64
// The lower bound comes from a slot of the GOT whose relocation has the value zero.
#include <stdio.h>

extern char __executable_start[], etext[];

__attribute__((noipa)) int is_called_from_program(void) {
  char *caller = __builtin_return_address(0);
  return caller >= __executable_start && caller < etext;
}

int (*volatile ask)(void) = is_called_from_program;

__attribute__((noipa)) int count_own_calls(int calls) {
  int own = 0;
  for (int i = 0; i < calls; i++)
    own += ask();
  return own;
}

int main(void) {
  printf("%d\n", count_own_calls(100000));
}
