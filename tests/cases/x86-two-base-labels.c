// arch: x86_64
// flags: -Os -fcf-protection=none -fno-pie -no-pie
// must-move: main
// A label in a function's first bytes is reached only by a sum, whose base comes from a table.
#include <stdio.h>

__attribute__((noipa)) unsigned run(const unsigned char *program, unsigned x) {
  static void *const bases[] = {&&add, &&end};
  static const int offsets[] = {0, &&twice - &&add, &&times - &&add, &&end - &&add};
  x++;
twice:
  x += x;
add:
  x += 3;
  program++;
  goto *(bases[*program >> 2] + offsets[*program & 3]);
times:
  x *= 7;
  program++;
  goto *(bases[*program >> 2] + offsets[*program & 3]);
end:
  return x;
}

int main(int argc, char **argv) {
  const unsigned char program[] = {0, 0, 2, argc > 1 ? 0 : 1, 2, 4};
  unsigned sum = 0;
  for (int i = 0; i < 900; i++)
    sum = run(program, sum);
  printf("%u\n", sum);
}
