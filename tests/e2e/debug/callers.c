// With callees.c, a program whose calls bfarm inlines.
void nothing(void), wrapper(int);
int leaf(int, double), early(int), rare(int), chained(int), alias(int);
int usual(int, int, int, int), unusual(int, int, int, int);
int undescribed(int), namesake(int);

static volatile int own = 1;
int (*volatile pointers[])(int, int, int, int) = {usual, unusual};

__attribute__((noinline)) static int near(int value) {
  return value * own; // STOP
}

static inline int helper(int value) {
  int result = early(value); // STOP
  return result + near(value);
}

__attribute__((noinline)) int work(int round, int offset) {
  int total = leaf(round, 1.5);                  // FIRST
  nothing();                                     // STOP
  total += helper(round);                        // STOP
  total += rare(round + offset);                 // SECOND
  total += chained(round);                       // STOP
  wrapper(total);                                // STOP
  total += pointers[round == 5](round, 2, 3, 4); // STOP
  total += alias(round) + namesake(1);           // STOP
  return total + undescribed(round + 1);         // STOP
}

int main(int count, char **arguments) {
  (void)arguments;
  int total = 0;
  for (int round = 0; round < 8; round++)
    total += work(round, count > 1 && round == 6 ? 100 : 0);
  return !total;
}
