// float and half as the vendor's compiler has them. They are classes, so that what it refuses does not compile here:
// arithmetic and comparisons on half, and conversions between a float and an unsigned integer or bool.
#pragma once

#include <type_traits>

#include "cce_bridge.h"

template <typename T> using cce_if_signed = std::enable_if_t<std::is_integral_v<T> && std::is_signed_v<T>, int>;
template <typename T> using cce_if_unfit = std::enable_if_t<std::is_unsigned_v<T>, int>;
template <typename T> using cce_if_double = std::enable_if_t<std::is_same_v<T, double>, int>;

struct cce_float {
  float value;
  cce_float() = default;
  constexpr cce_float(float number) : value(number) {}
  constexpr cce_float(double literal) : value(literal) {}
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

#define CCE_NO_DOUBLE(op)                                                              \
  template <typename T, cce_if_double<T> = 0> void operator op(cce_float, T) = delete; \
  template <typename T, cce_if_double<T> = 0> void operator op(T, cce_float) = delete;
CCE_NO_DOUBLE(+) CCE_NO_DOUBLE(-) CCE_NO_DOUBLE(*) CCE_NO_DOUBLE(/)

struct half {
  uint16_t bits;
  half() = default;
  half(cce_float number) : bits(cce_host->to_half(cce_host->chip, number.value)) {}
  // A double can only be a literal.
  template <typename T, std::enable_if_t<std::is_signed_v<T>, int> = 0>
  half(T number) : bits(cce_host->to_half(cce_host->chip, number)) {}
  explicit operator cce_float() const { return cce_host->from_half[bits]; }
};

struct bfloat16_t {  // scalar code can only move one
  uint16_t bits;
};

inline cce_float cce_sqrt(cce_float number) { return __builtin_sqrtf(number.value); }
