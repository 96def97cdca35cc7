#!/bin/bash
# A .bss of 200 MiB puts the copies beyond a branch's reach. Veneers bridge that, unless BTI forbids.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

cat >far.cc <<'END'
#include <cstdio>
#include <cstdlib>
char large[200 << 20];
__attribute__((noinline)) int pick(int x) {
  switch (x & 7) {
  case 0: return puts("zero");
  case 1: throw x;
  case 2: return large[x]++;
  case 3: return printf("%d\n", x) + 1;
  case 4: return x * x;
  case 5: return ++large[sizeof large - x];
  default: return 1;
  }
}
// The copy saves these jumps, so that it is worth a veneer.
int compare(const void *a, const void *b) {
  int difference = *(const int *)a - *(const int *)b;
  asm("b 1f\n0: b 2f\n1: b 0b\n2:" : "+r"(difference));
  return difference;
}
int main() {
  int values[400];
  for (int i = 0; i < 400; i++)
    try { values[i] = pick(i); } catch (int thrown) { values[i] = -thrown; }
  qsort(values, 400, sizeof(int), compare);
  printf("%d %d\n", values[0], values[399]);
}
END
compile_cxx in/program -s <far.cc
compile_cxx in/signed -s -mbranch-protection=pac-ret <far.cc
all_modes program signed
(($(stat -c %s shuffled/program) < 1 << 20)) || fail 'the .bss was stored in the file'
expect_trace optimized/program '.in_copies > 0.7 * .instructions'

compile_cxx guarded/library.so -shared -fPIC -nostartfiles -mbranch-protection=bti <far.cc
rewrite guarded refused shuffle
expect_report refused '.images[0] | .status == "refused" and (.reason | test("128 MiB.*BTI"))'

# A function that takes an argument in x17 cannot be reached by a veneer.
compile thunk/program -s <<'END'
#include <stdio.h>
char large[200 << 20];
__asm__(".text\n.type by_x17,%function\nby_x17: .cfi_startproc\n add x0, x17, #1\n nop\n nop\n ret\n.cfi_endproc\n"
        "through: .cfi_startproc\n mov x17, #41\n br x0\n.cfi_endproc");
__attribute__((visibility("hidden"))) long by_x17(void), through(long (*)(void));
long (*volatile pointer)(void) = by_x17;
int main(void) { printf("%ld\n", through(pointer) + large[7]); }
END
rewrite thunk thunk-out shuffle
same_behaviour thunk/program thunk-out/program

# Nor can a split-off part through which x17 lives on, and which training has not run.
cat >parts.c <<'END'
#include <stdio.h>
char large[200 << 20];
__asm__(".text\nwhole:" START "\n mov x17, x0\n cbz x1, 1f\n b first_part\n1: add x0, x17, #1\n ret\n" END "\n"
        "first_part: .cfi_startproc\n add x1, x1, #1\n nop\n nop\n.cfi_endproc\n"
        "second_part: .cfi_startproc\n add x1, x1, #1\n" BACK "\n.cfi_endproc");
__attribute__((visibility("hidden"))) long whole(long value, long is_rare);
int main(int argc, char **argv) {
  long sum = large[7];
  for (long i = 0; i < 30000; i++)
    sum += whole(i, argc == 1);
  printf("%ld\n", sum);
}
END
compile parts/program -s -DSTART='".cfi_startproc"' -DEND='".cfi_endproc"' -DBACK='"b 1b"' <parts.c
rewrite parts parts-counting instrument
BFARM_PROFILE_DIR=$PWD/parts-counts run parts-counting/program train >/dev/null
rewrite parts parts-out optimize 0 'profiles: ["parts-counts"]'
same_behaviour parts/program parts-out/program

# Without an unwind record the first part stays, and jumps to the next one's old entry.
compile unlisted/program -s -DSTART= -DEND= -DBACK='"b 1b"' <parts.c
# An instruction of which nothing is known does not end the life of x17, and a label leads on too.
compile unlisted/unknown -s -march=armv8.4-a -DSTART= -DEND= -DBACK='"ldapur x2, [sp]; b 1b"' <parts.c
compile unlisted/label -s -DSTART= -DEND= -DBACK='"adr x2, 1b; br x2"' <parts.c
rewrite unlisted unlisted-out shuffle
for program in program unknown label; do
  same_behaviour "unlisted/$program" "unlisted-out/$program"
done

# Such code may also keep x17 across a call, and read it much later.
compile caller/program -s <<'END'
#include <stdio.h>
char large[200 << 20];
__asm__(".text\nwhole: mov x17, x30\n bl helper\n.rept 40\n add x0, x0, #1\n.endr\n ret x17\n"
        "helper: .cfi_startproc\n add x0, x0, #1\n add x0, x0, x0\n b last\n.cfi_endproc\n"
        "last: .cfi_startproc\n add x0, x0, #1\n add x0, x0, x0\n ret\n.cfi_endproc");
__attribute__((visibility("hidden"))) long whole(long value);
int main(void) { printf("%ld\n", whole(large[7])); }
END
rewrite caller caller-out instrument
BFARM_PROFILE_DIR=$PWD/caller-counts same_behaviour caller/program caller-out/program
