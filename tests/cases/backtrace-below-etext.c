// arch: x86_64 aarch64
// flags: -fno-pie -no-pie
// may-skip: x86_64 aarch64
// At a fixed address, one bound tells the program's frames from those of libraries.
#include <execinfo.h>
#include <stdio.h>

extern char etext[];

__attribute__((noipa)) int count_own_frames(void) {
  void *frames[16];
  int own = 0;
  for (int i = backtrace(frames, 16); i--;)
    own += (char *)frames[i] < etext;
  return own;
}

int main(void) {
  int own = 0;
  for (int i = 0; i < 10000; i++)
    own += count_own_frames();
  printf("%d\n", own);
}
