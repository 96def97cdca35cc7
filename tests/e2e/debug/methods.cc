#include "methods.h"

volatile int sink;

namespace shop {
namespace {
volatile int secret = 41;
}
static volatile int limit = 42;
std::string name;
int Cart::made;

int price(int value) {
  return value + sink; // STOP
}

int price(long value) {
  return value * 3 + sink;
}

int price(double value) {
  return value + sink;
}

int hidden(int value) {
  return value + secret + limit;
}

int limited(int value) {
  return Box<unsigned long, 4>{2}.get(value) + advance<4>(value);
}

const std::string &label(int value) {
  sink = value;
  return name;
}

int Base::weight(int value) const {
  return value - sink;
}

Cart::Cart(int value) : items(value) {
  made++; // STOP
}

Cart::~Cart() {
  sink = items;
}

int Cart::count() const {
  return padded(1, 2); // STOP
}

int Cart::count(int value) {
  return items += value;
}

int Cart::weight(int value) const {
  return items * value; // STOP
}

int Cart::operator<(int value) const {
  return items < value;
}

Cart::operator unsigned long() const {
  return items + sink;
}

int Cart::Wheel::turn(int value) {
  return value ^ sink;
}
} // namespace shop

int plain(int value) {
  return value | sink;
}
