// A library with every kind of relocation, PAIRS times two relative ones, and 150 exported
// functions.
#include <string.h>

#ifndef PAIRS
#define PAIRS 500
#endif

#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define FIFTY(X, n) TEN(X, n##0) TEN(X, n##1) TEN(X, n##2) TEN(X, n##3) TEN(X, n##4)
#define ALL(X) FIFTY(X, 1) FIFTY(X, 2) FIFTY(X, 3)
#define DEFINE(n)                                                                                  \
  int export##n(int x) {                                                                           \
    return x % 3 ? x * (n) : x / 7 + (n);                                                          \
  }
#define NAME(n) export##n,
ALL(DEFINE)

static char text[] = "some text";
static volatile struct {
  const char *first;
  long gap;
  const char *second;
} pairs[PAIRS] = {[0 ... PAIRS - 1] = {text, 1, text + 5}};
static volatile struct __attribute__((packed)) {
  char before;
  const char *unaligned;
  long far[200];
} odd = {1, text + 2, {0}};
static const char *volatile lonely = text + 3;
static int (*volatile methods[])(int) = {ALL(NAME) ALL(NAME)};
#define DEFINE_DATUM(n) int datum##n = n;
#define ADDRESS(n) &datum##n,
TEN(DEFINE_DATUM, 1)
static int *volatile data[] = {TEN(ADDRESS, 1) TEN(ADDRESS, 1)};
#ifndef NO_THREADS
__thread
#endif
    int own = 5;
const char *copied = text + 1;

#ifdef RESOLVER
static int doubled(int x) {
  return 2 * x;
}
static int (*choose(void))(int) {
  return doubled;
}
int chosen(int) __attribute__((ifunc("choose")));
#else
int chosen(int x) {
  return x;
}
#endif
int (*volatile chosen_pointer)(int) = chosen;

unsigned work(int x) {
  unsigned sum = (unsigned)(*odd.unaligned + *lonely + own++ + chosen_pointer(x));
  for (size_t i = 0; i < PAIRS; i++)
    sum = sum * 31 + (unsigned)strlen(i % 2 ? pairs[i].first : pairs[i].second);
  for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
    sum = sum * 31 + (unsigned)methods[i](x + (int)i);
  for (size_t i = 0; i < sizeof data / sizeof *data; i++)
    sum = sum * 31 + (unsigned)*data[i];
  return sum;
}
