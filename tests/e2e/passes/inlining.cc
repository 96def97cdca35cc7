// Small callees of each kind that inlining handles. With an argument, the loop also takes the
// paths that training does not.
#include <csignal>
#include <cstdio>
#include <execinfo.h>

#define APART __attribute__((noipa))

static bool unseen;
static unsigned long sum;

APART static int depth() {
  void *frames[32];
  return backtrace(frames, 32);
}

APART static void nothing() {
}

APART static unsigned leaf(unsigned value) {
  return value & 4 ? value * 3 : value + 7;
}

APART static unsigned looping(const char *text) {
  unsigned hash = 0;
  while (*text)
    hash = hash * 31 + (unsigned char)*text++;
  return hash;
}

APART static unsigned switching(unsigned kind, unsigned value) {
  switch (kind & 7) {
  case 0:
    return value + 11;
  case 1:
    return value * 5;
  case 2:
    return value ^ 99;
  case 3:
    return value >> 2;
  case 4:
    return value - kind;
  case 5:
    return value | 64;
  case 6:
    return ~value;
  default:
    return (unsigned)depth() + value;
  }
}

// Its frame is set up only after an early return.
APART static int early(int value) {
  if (value % 50)
    return value;
  return depth() * 100 + depth();
}

APART static int thrower(int value) {
  throw value + depth();
}

APART static int checked(int value) {
  return value < 0 ? thrower(value) : value + 1;
}

APART static int load(const volatile int *pointer) {
  return *pointer;
}

APART static unsigned usual(unsigned value) {
  return value + 2;
}

APART static unsigned unusual(unsigned value) {
  return value + (unsigned)depth();
}

static unsigned (*volatile hook)(unsigned) = usual;

APART static unsigned forward(unsigned value) {
  return value ? hook(value) : 1;
}

// These have a frame, or look at it.
APART static bool is_called() {
  return __builtin_return_address(0) != nullptr;
}

APART static long seventh(long, long, long, long, long, long, long last, long, long ninth) {
  return last + ninth;
}

struct shape {
  virtual int sides() const = 0;
};
struct square : shape {
  APART int sides() const override {
    return 4;
  }
};
struct triangle : shape {
  APART int sides() const override {
    return 3;
  }
};

struct guard {
  ~guard() {
    sum += 1000;
  }
};

APART static void turn(int i, const shape *figure, const int *pointer) {
  nothing();
  sum += leaf((unsigned)i) + looping(i & 1 ? "odd" : "even");
  sum += switching(unseen ? (unsigned)i : i % 16 ? 2 : (unsigned)i / 16 % 7, (unsigned)i);
  sum += (unsigned)(early(i) + figure->sides() + is_called() + seventh(1, 2, 3, 4, 5, 6, i, 8, 9));
  sum += hook((unsigned)i) + forward((unsigned)i);
  try {
    guard cleanup;
    sum += (unsigned)checked(unseen && i % 7 == 0 ? -i : i);
    sum += (unsigned)load(pointer);
  } catch (int thrown) {
    sum = sum * 3 + (unsigned)thrown;
  }
}

int main(int argc, char **) {
  unseen = argc > 1;
  struct sigaction action = {};
  action.sa_handler = [](int) { throw 5; };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
  square four;
  triangle three;
  for (int i = 0; i < 1000; i++) {
    hook = unseen && i % 3 == 0 ? unusual : usual;
    turn(i, (unseen ? i % 2 : i % 100 == 0) ? (const shape *)&three : &four,
         unseen && i % 11 == 0 ? nullptr : &i);
  }
  printf("%lu\n", sum);
}
