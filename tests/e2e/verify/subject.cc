// A program with one of everything that the verifier checks.
#include <cstdio>
#include <stdexcept>

#define SEPARATE extern "C" __attribute__((noipa))

static volatile int total;

SEPARATE int choose(unsigned which, int x) {
  switch (which) {
  case 0:
    return x + total;
  case 1:
    return x * 7;
  case 2:
    total = x;
    return 2;
  case 3:
    return x / 3;
  case 4:
    return total ^ x;
  case 5:
    return x << 4;
  case 6:
    total = total + 9;
    return x;
  case 7:
    return x % 11;
  case 8:
    total = -x;
    return 8;
  case 9:
    return x - 99;
  case 10:
    return x * x;
  case 11:
    return x | 77;
  case 12:
    return std::getchar(); // Nothing shows that the dispatch's register is overwritten.
  default:
    __builtin_unreachable(); // No bound can be proven, so the copy has a guard.
  }
}

SEPARATE int interpret(const char *code) {
  static const void *const labels[] = {&&stop, &&twice, &&more};
  int value = 1;
  goto *labels[*code++ & 3];
twice:
  value *= 2;
  goto *labels[*code++ & 3];
more:
  value += total;
  goto *labels[*code++ & 3];
stop:
  return value;
}

extern "C" int order(int, int);
#ifdef __x86_64__
// Both ways from the branch read its flags.
asm(".text; .globl order; order: .cfi_startproc; xor %eax, %eax; cmp %esi, %edi; je 1f;"
    "setg %al; ret; 1: sete %al; ret; .cfi_endproc");
#else
// gcc always checks a switch's bound here, so this is the dispatch that needs a guard.
asm(".text; .balign 4; .globl order; order: .cfi_startproc; udiv w0, w1, w1;"
    "adrp x2, 3f; add x2, x2, :lo12:3f; ldr w3, [x2, w0, uxtw #2]; adr x4, 1f;"
    "add x3, x4, w3, sxtw #2; br x3; 1: mov w0, #5; ret; 2: mov w0, #6; ret; .cfi_endproc;"
    ".section .rodata; .balign 4; 3: .word 0, (2b - 1b) / 4, 1 << 28; .text");
#endif

SEPARATE void reject(int x) {
  if (x % 3 == 0)
    throw std::range_error("three");
  if (x % 5 == 0)
    throw x;
}

SEPARATE int attempt(int x) {
  try {
    reject(x);
    return choose(x % 12, x);
  } catch (const std::exception &error) {
    return error.what()[0];
  } catch (int thrown) {
    return -thrown;
  }
}

int main() {
  for (int i = 0; i < 30; i++)
    std::printf("%d %d %d\n", attempt(i), interpret("1210"), order(i, 9));
}
