// arch: aarch64
// must-move: pass_closure
// A callee that is given a closure is searched for its own calls. If it is entered near its end,
// that search must not run on past the end of all code.
#include <stdio.h>

struct closure {
  int (*body)(void);
};

int late_entry(int unused, const struct closure *closure);

__asm__(".pushsection last_code, \"ax\"\n"
        ".balign 4\n"
        "long_function:\n"
        ".cfi_startproc\n"
        ".rept 48\n"
        "add w0, w0, #1\n"
        ".endr\n"
        "late_entry:\n"
        "ldr x16, [x1]\n"
        "br x16\n"
        ".cfi_endproc\n"
        ".popsection\n");

static int answer(void) {
  return 41;
}

__attribute__((noipa)) int pass_closure(void) {
  struct closure closure = {answer};
  return late_entry(0, &closure) + 1;
}

int main(void) {
  printf("%d\n", pass_closure());
}
