// arch: x86_64 aarch64
// must-move: is_static main
// A program that never asks where it runs can only be testing pointers to data.
#include <stdio.h>
#include <stdlib.h>

extern char _end[];
static char text[8];

__attribute__((noipa)) int is_static(char *pointer) {
  return pointer < _end;
}

int main(void) {
  int count = 0;
  for (int i = 0; i < 100000; i++)
    count += is_static(text);
  printf("%d %d\n", count, is_static(malloc(1)));
}
