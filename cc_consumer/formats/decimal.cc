#include "cc_consumer/formats/decimal.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "cc_consumer/internal/floating_point.h"

namespace rules_jax {
namespace {

// Far out of range, with as many digits as memory can hold.
constexpr int64_t kMaxExponent = int64_t{1} << 50;

// In either case. `word` is in lower case.
bool TakeWord(std::string_view& text, std::string_view word) {
  const auto same = [](char lower, char c) {
    return c == lower || (c >= 'A' && c <= 'Z' && c - 'A' + 'a' == lower);
  };
  if (text.size() < word.size() || !std::equal(word.begin(), word.end(), text.begin(), same)) {
    return false;
  }
  text.remove_prefix(word.size());
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

int64_t TakeExponent(std::string_view& text) {
  std::string_view rest = text;
  if (!TakeWord(rest, "e")) return 0;
  const bool is_negative = !TakeWord(rest, "+") && TakeWord(rest, "-");
  const std::string_view digits = TakeDigits(rest);
  if (!digits.empty()) text = rest;
  int64_t exponent = 0;
  for (const char digit : digits) exponent = std::min(exponent * 10 + (digit - '0'), kMaxExponent);
  return is_negative ? -exponent : exponent;
}

}  // namespace

std::optional<Decimal> Decimal::Take(std::string_view& text) {
  std::string_view rest = text;
  Decimal number;
  number.is_negative_ = TakeWord(rest, "-");
  if (TakeWord(rest, "infinity") || TakeWord(rest, "inf")) {
    number.not_finite_ = INFINITY;
  } else if (TakeWord(rest, "nan")) {
    number.not_finite_ = NAN;
  } else {
    std::string& digits = number.digits_ = TakeDigits(rest);
    const size_t whole_digits = digits.size();
    if (TakeWord(rest, ".")) digits += TakeDigits(rest);
    if (digits.empty()) return std::nullopt;
    digits.erase(digits.find_last_not_of('0') + 1);
    number.exponent_ = TakeExponent(rest) + static_cast<int64_t>(whole_digits) -
                       static_cast<int64_t>(digits.size());
    digits.erase(0, digits.find_first_not_of('0'));
  }
  text = rest;
  return number;
}

std::optional<double> Decimal::ToDouble() const {
  double size = not_finite_.value_or(0);
  if (!digits_.empty()) {
    // Without a decimal point, every locale reads it alike.
    size = std::strtod((digits_ + "e" + std::to_string(exponent_)).c_str(), nullptr);
    if (size == 0 || IsInfinite(size)) return std::nullopt;
  }
  return is_negative_ ? -size : size;
}

std::optional<uint64_t> Decimal::Magnitude() const {
  if (not_finite_) return std::nullopt;
  if (digits_.empty()) return 0;
  if (exponent_ < 0 || exponent_ > 19) return std::nullopt;
  const std::string whole = digits_ + std::string(static_cast<size_t>(exponent_), '0');
  uint64_t magnitude = 0;
  const auto read = std::from_chars(whole.data(), whole.data() + whole.size(), magnitude);
  return read.ec == std::errc() ? std::optional(magnitude) : std::nullopt;
}

}  // namespace rules_jax
