// With methods.cc and users.cc, a C++ program whose calls bfarm inlines.
#include <iostream>
#include <string>

#define APART __attribute__((noinline))

extern volatile int sink;

namespace shop {
int price(int), price(long), price(double), hidden(int), limited(int);
const std::string &label(int);

struct Base {
  virtual int weight(int) const;
};

class Cart : public Base {
public:
  explicit Cart(int);
  ~Cart();
  int count() const;
  int count(int);
  int weight(int) const override;
  int operator<(int) const;
  explicit operator unsigned long() const;
  struct Wheel;

  // The compiler inlines this one.
  int padded(int margin, int unused) const {
    (void)unused;
    sink = margin; // STOP
    return items + margin;
  }

private:
  static int made;
  int items;
};

struct Cart::Wheel {
  static int turn(int);
};

// Both units have copies of these.
template <class Item, unsigned long size> struct Box {
  APART Item get(int index) const {
    return item + size * index + sink; // STOP
  }
  Item item;
};

template <unsigned long step> APART int advance(int value) {
  return value + step + sink; // STOP
}
} // namespace shop

extern "C" int plain(int);
