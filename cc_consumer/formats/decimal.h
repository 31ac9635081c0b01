// Reads real numbers. std::from_chars can't with most versions of libc++, and what strtod reads
// depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rules_jax {

// A number as it was written, such as -1.5e3, inf or nan.
class Decimal {
 public:
  // Removes the number from the start of `text`.
  static std::optional<Decimal> Take(std::string_view& text);

  bool is_negative() const { return is_negative_; }
  // The nearest double, unless the number overflows or underflows to zero. It needs a
  // DefaultFloatMode.
  std::optional<double> ToDouble() const;
  // The absolute value, if it is exactly an integer of at most 64 bits.
  std::optional<uint64_t> Magnitude() const;

 private:
  bool is_negative_ = false;
  std::optional<double> not_finite_;
  // The value is digits_ times 10^exponent_. The digits neither start nor end with a zero.
  std::string digits_;
  int64_t exponent_ = 0;
};

}  // namespace rules_jax
