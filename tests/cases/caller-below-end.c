// arch: x86_64 aarch64
// must-move: is_called_from_image
// Copies lie above the end of the data, so a function that is told by that bound must call from its
// old place.
#include <stdio.h>

extern char __ehdr_start[], edata[];

__attribute__((noipa)) int is_called_from_image(void) {
  char *caller = __builtin_return_address(0);
  return caller >= __ehdr_start && caller < edata;
}

__attribute__((noipa)) int count_own_calls(int calls) {
  int own = 0;
  for (int i = 0; i < calls; i++)
    own += is_called_from_image();
  return own;
}

int main(void) {
  printf("%d\n", count_own_calls(100000));
}
