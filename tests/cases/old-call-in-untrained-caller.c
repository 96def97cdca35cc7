// arch: x86_64 aarch64
// The call before a return address is decoded, and so is the jump of a template that is
// known by both its ends. Neither caller runs in training.
#include <stdint.h>
#include <stdio.h>
#define APART __attribute__((noipa))

static char *last;

static inline char *callee_before(char *back) {
#ifdef __x86_64__
  return back + ((int32_t *)back)[-1];
#else
  return back - 4 + ((int32_t)(((uint32_t *)back)[-1] << 6) >> 4);
#endif
}

APART long stub(long x) {
  last = callee_before(__builtin_return_address(0));
  for (int i = 0; i < 9; i++)
    x = x % 5 ? x * 3 + i : x / 7;
  return x;
}

APART long plain(long x) {
  for (int i = 0; i < 9; i++)
    x = x % 3 ? x * 5 + i : x / 7;
  return x;
}

#ifdef __x86_64__
#define JUMP "jmp"
#else
#define JUMP "b"
#endif
__asm__(".text\n.balign 16\n.type template,%function\ntemplate:\n.cfi_startproc\n" JUMP " plain\n"
        ".cfi_endproc\n.size template,.-template\ntemplate_end:\nnop\n.balign 16\n");
extern char template[] __attribute__((visibility("hidden")));
extern char template_end[] __attribute__((visibility("hidden")));

// Out of the sight of the search for evidence.
APART static char *inspect(char *start, char *end) { return start < end ? callee_before(end) : 0; }
APART static char *hide(char *address) {
  char text[32];
  snprintf(text, sizeof text, "%p", address);
  sscanf(text, "%p", &address);
  return address;
}

char *volatile expected[] = {(char *)stub, (char *)plain};
APART long hot(long x) { return stub(x) + plain(x); }
APART long rare(long x) { return stub(x) + 2; }

int main(int count, char **words) {
  long sum = 0;
  for (int i = 0; i < 100000; i++)
    sum += hot(i);
  if (count == 1)
    sum += rare(1);
  printf("%ld %d %d\n", sum, last == expected[0],
         inspect(hide(template), hide(template_end)) == expected[1]);
}
