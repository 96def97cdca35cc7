// arch: x86_64 aarch64
// flags: -fuse-ld=gold
// may-skip: x86_64 aarch64
// gold puts etext after the constants, at the end of the segment.
#include <execinfo.h>
#include <stdio.h>

extern char etext[];

__attribute__((noipa)) int count_own_frames(void) {
  void *frames[2];
  int own = 0;
  for (int i = backtrace(frames, 2); i--;)
    own += (char *)frames[i] < etext;
  return own;
}

int main(void) {
  int own = 0;
  for (int i = 0; i < 1000; i++)
    own += count_own_frames();
  printf("%d\n", own);
}
