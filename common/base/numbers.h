// Integer helpers, and unaligned access to the little-endian fields of files and instructions.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bfarm runs on little-endian hosts");

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// "No such element", for 32-bit indices.
#define NO_INDEX UINT32_MAX

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b) {
  return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t saturate(unsigned __int128 value) {
  return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

// `value` times `numerator` over `denominator`, rounded down.
static inline uint64_t scale_saturating(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return saturate((unsigned __int128)value * numerator / denominator);
}

// Only zero gives zero.
static inline uint64_t shift_rounding_up(unsigned __int128 value, unsigned bits) {
  return saturate(value ? ((value - 1) >> bits) + 1 : 0);
}

// `alignment` is a power of two.
static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

// The least power of two that is not below `value`.
static inline uint64_t power_of_two_from(uint64_t value) {
  return value > 1 ? UINT64_C(2) << (63 - __builtin_clzll(value - 1)) : 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits) {
  return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline bool fits_signed(int64_t value, unsigned bits) {
  return sign_extend((uint64_t)value, bits) == value;
}

// `size` is at most 8. One that varies takes a few overlapping moves, since a call to memcpy costs
// several times as much.
static inline uint64_t load_le(const void *from, size_t size) {
  const uint8_t *bytes = from;
  if (__builtin_constant_p(size)) {
    uint64_t value = 0;
    memcpy(&value, from, size);
    return value;
  }
  if (size >= sizeof(uint32_t)) {
    uint32_t low = 0;
    uint32_t high = 0;
    memcpy(&low, bytes, sizeof low);
    memcpy(&high, bytes + size - sizeof high, sizeof high);
    return low | (uint64_t)high << 8 * (size - sizeof high);
  }
  if (!size)
    return 0;
  return bytes[0] | (uint64_t)bytes[size / 2] << 8 * (size / 2) |
         (uint64_t)bytes[size - 1] << 8 * (size - 1);
}

static inline void store_le(void *to, uint64_t value, size_t size) {
  uint8_t *bytes = to;
  if (__builtin_constant_p(size)) {
    memcpy(to, &value, size);
  } else if (size >= sizeof(uint32_t)) {
    uint64_t high = value >> 8 * (size - sizeof(uint32_t));
    memcpy(bytes, &value, sizeof(uint32_t));
    memcpy(bytes + size - sizeof(uint32_t), &high, sizeof(uint32_t));
  } else if (size) {
    bytes[0] = (uint8_t)value;
    bytes[size / 2] = (uint8_t)(value >> 8 * (size / 2));
    bytes[size - 1] = (uint8_t)(value >> 8 * (size - 1));
  }
}

// SplitMix64: the same sequence on every host, for a given starting state.
static inline uint64_t next_random(uint64_t *state) {
  uint64_t mixed = *state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

// Fisher and Yates.
static inline void shuffle_indices(uint32_t *indices, size_t count, uint64_t *state) {
  for (size_t left = count; left > 1; left--) {
    size_t other = next_random(state) % left;
    uint32_t last = indices[left - 1];
    indices[left - 1] = indices[other];
    indices[other] = last;
  }
}

// A sort key that puts larger scores first. The bits of non-negative doubles rise with their value.
static inline uint64_t descending_key(double score) {
  return ~load_le(&score, sizeof score);
}
