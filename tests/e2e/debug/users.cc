#include "methods.h"

namespace {
volatile int own = 43;

APART int local(int value) {
  return value * own; // STOP
}

APART int local(long value) {
  return value + own;
}

template <unsigned long step> APART int unnamed(int value) {
  return value - step * own;
}
} // namespace

APART static int fixed(int value) {
  return value & own;
}

namespace till {
volatile int rate = 44;
}
using namespace till;

namespace shop {
volatile int opening = 45;

struct Clerk {
  APART Clerk(int round, Base *(*pick)(Base *));
  int total;
};

Clerk::Clerk(int round, Base *(*pick)(Base *)) {
  Cart cart(round);                                          // STOP
  total = price(round) + price(round + 1L) + price(0.5);     // STOP
  total += cart.count() + cart.count(2) + cart.padded(3, 4); // STOP
  total += pick(&cart)->weight(round);                       // STOP
  total += (cart < 3) + static_cast<unsigned long>(cart);
  total += Cart::Wheel::turn(round) + label(round).size();
  total += Box<unsigned long, 4>{1}.get(round) + advance<4>(round) + limited(round);
  total += hidden(round) + local(round) + local(round + 1L) + fixed(round);
  total += unnamed<4>(round) + plain(round) + rate;
  total += [](int value) APART { return value % 3 + own; }(round);
}
} // namespace shop

shop::Base *(*volatile pick)(shop::Base *) = [](shop::Base *base) { return base; };

int main() {
  int total = 0;
  for (int round = 0; round < 8; round++)
    total += shop::Clerk(round, pick).total;
  std::cout << total << '\n';
}
