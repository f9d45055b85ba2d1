// float and half as the vendor's compiler has them. They are classes, so that what it refuses does not compile here:
// arithmetic and comparisons on half, and conversions between a float and an unsigned integer or bool.
#pragma once

#include <type_traits>

#include "cce_bridge.h"

static cce_bridge* cce_host;

template <typename T> using cce_if_signed = std::enable_if_t<std::is_integral_v<T> && std::is_signed_v<T>, int>;
template <typename T> using cce_if_unfit = std::enable_if_t<std::is_unsigned_v<T> || std::is_same_v<T, double>, int>;

struct cce_float {
  float value;
  cce_float() = default;
  constexpr cce_float(float number) : value(number) {}
  template <typename T, cce_if_signed<T> = 0> constexpr cce_float(T number) : value(number) {}
  template <typename T, cce_if_unfit<T> = 0> cce_float(T) = delete;
  template <typename T, cce_if_signed<T> = 0> constexpr explicit operator T() const { return (T)value; }
  constexpr cce_float operator-() const { return -value; }
  constexpr cce_float operator+() const { return value; }
#define CCE_OPERATOR(op)                                                                          \
  friend constexpr cce_float operator op(cce_float a, cce_float b) { return a.value op b.value; } \
  constexpr cce_float& operator op##=(cce_float b) { return *this = *this op b; }
  CCE_OPERATOR(+) CCE_OPERATOR(-) CCE_OPERATOR(*) CCE_OPERATOR(/)
#define CCE_TEST(op) friend constexpr bool operator op(cce_float a, cce_float b) { return a.value op b.value; }
  CCE_TEST(==) CCE_TEST(!=) CCE_TEST(<) CCE_TEST(<=) CCE_TEST(>) CCE_TEST(>=)
};

struct half {
  uint16_t bits;
  half() = default;
  explicit half(cce_float number) : bits(cce_host->to_half(cce_host->chip, number.value)) {}
  explicit operator cce_float() const { return cce_host->from_half[bits]; }
};

struct bfloat16_t {  // scalar code can only move one
  uint16_t bits;
};

inline cce_float cce_sqrt(cce_float number) { return __builtin_sqrtf(number.value); }
