// arch: x86_64 aarch64
// may-skip: x86_64 aarch64
// flags: -fno-omit-frame-pointer
// The stack is walked by its frame pointers, with no unwinder.
#include <stdio.h>

extern char etext[];

__attribute__((noipa)) int count_own_frames(int depth) {
  int own = 0;
  for (void **frame = __builtin_frame_address(0); depth--; frame = frame[0])
    own += (char *)frame[1] < etext;
  return own;
}

__attribute__((noipa)) int count_twice(void) {
  return 2 * count_own_frames(2);
}

int main(void) {
  int own = 0;
  for (int i = 0; i < 100000; i++)
    own += count_twice();
  printf("%d\n", own);
}
