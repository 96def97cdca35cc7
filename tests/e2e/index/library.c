// One of the libraries of scene.c, chosen by NUMBER.
#define _GNU_SOURCE
#include <dlfcn.h>

#define JOIN(a, b) a##b
#define NUMBERED(name, number) JOIN(name, number)
#define ANSWER(name)                                                                               \
  int name(void) {                                                                                 \
    return NUMBER;                                                                                 \
  }

ANSWER(NUMBERED(only_, NUMBER))
ANSWER(everywhere)

#if NUMBER == 13 || NUMBER == 14 // Enough look-ups at the start for an index to pay.
#define FIVE(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4)
#define DOZENS(X, n) FIVE(X, n##0) FIVE(X, n##1) FIVE(X, n##2) FIVE(X, n##3) FIVE(X, n##4)
#define MORE(X, n) DOZENS(X, n##0) DOZENS(X, n##1) DOZENS(X, n##2) DOZENS(X, n##3) DOZENS(X, n##4)
#define MANY(X) MORE(X, a) MORE(X, b) MORE(X, c) MORE(X, d) MORE(X, e)
#define DEFINE(n) int variable_##n;
#define ADDRESS(n) &variable_##n,
MANY(DEFINE)
int *NUMBERED(addresses_, NUMBER)[] = {MANY(ADDRESS)};
#endif

#if NUMBER == 3 || NUMBER == 9
__asm__(".data; .balign 4; .globl unique; .type unique, %gnu_unique_object; .size unique, 4;"
        "unique: .long 0; .text");
extern int unique;
int *NUMBERED(unique_in_, NUMBER)(void) {
  return &unique;
}
#endif

#if NUMBER == 4
__attribute__((weak)) ANSWER(weak_first)
#elif NUMBER == 10
ANSWER(weak_first)
#endif

#if NUMBER == 5 // It has an old version alone, which the program does not ask for.
    ANSWER(old_versioned) __asm__(".symver old_versioned, versioned@V5");
#elif NUMBER == 8
ANSWER(versioned)
#endif

#if NUMBER == 7
int next_after_7(void) {
  int (*volatile next)(void) = dlsym(RTLD_NEXT, "everywhere");
  return next();
}
#endif

#if NUMBER == 12
__attribute__((visibility("protected")))
ANSWER(guarded) int (*volatile guarded_pointer)(void) = guarded;
int protected_in_12(void) {
  return guarded_pointer();
}
#elif NUMBER == 6
ANSWER(guarded)
#endif

#if NUMBER == 13 || NUMBER == 14
ANSWER(late)
int copied = NUMBER;
__thread int per_thread = NUMBER;
double weigh(double a, double b, double c, double d, double e, double f, double g, double h, int i,
             int j, int k, int l, int m, int n) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + i * j + k * l + m * n;
}
#endif

#if NUMBER >= 20
ANSWER(plugged)
int ask_everywhere(void) {
  return everywhere();
}
#endif
