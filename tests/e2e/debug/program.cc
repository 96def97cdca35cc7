// Inlined calls, a jump table, loops, recursion, a tail call and an exception, for debuggers.
extern "C" int printf(const char *, ...);

volatile long sink;

struct Overflow {
  long value;
};

inline long square(long side) {
  sink = side; // LINE inlined
  return side * side;
}

__attribute__((noinline)) long leaf(long value, int depth) {
  if (value > 1000000)
    throw Overflow{value};
  long result = square(value) + depth;
  sink = result; // LINE leaf
  return result;
}

__attribute__((noinline)) long choose(int kind, long value) {
  switch (kind) {
  case 0:
    return leaf(value, 1) + 1;
  case 1:
    return square(value) - 7;
  case 2:
    sink = value * 3; // LINE case
    return leaf(value + 2, 2) * 5;
  case 3:
    return leaf(value - 1, 3);
  case 4:
    return value / 3;
  case 5:
    return value ^ 0x55;
  }
  return 0;
}

__attribute__((noinline)) long descend(int depth, long total) {
  if (!depth)
    return choose(2, total) + 1;
  long below = descend(depth - 1, total + depth);
  sink = below;
  return below + sink % 3;
}

long (*volatile through_pointer)(long, int) = leaf;

int main(int count, char **) {
  long total = 0;
  for (int kind = 0; kind < 5 + count; kind++)
    total += choose(kind, 10 + kind); // LINE loop
  total += descend(2 + count, 4);
  total += through_pointer(77, 9);
  try {
    leaf(total * 1000, 0);
  } catch (const Overflow &overflow) {
    total += overflow.value;
  }
  printf("%ld\n", total);
}
