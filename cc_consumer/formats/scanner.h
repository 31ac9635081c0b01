#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "cc_consumer/formats/decimal.h"
#include "cc_consumer/result.h"

namespace rules_jax {

// A position in a text, for the small recursive parsers of this folder.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  // What is left, after any white space.
  std::string_view Rest() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return text_.substr(position_);
  }
  void Skip(size_t count) { position_ += count; }

  bool Take(std::string_view token) {
    if (Rest().substr(0, token.size()) != token) return false;
    Skip(token.size());
    return true;
  }

  template <typename Integer>
  std::optional<Integer> TakeInteger() {
    const std::string_view rest = Rest();
    Integer number{};
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc()) return std::nullopt;
    Skip(end - rest.data());
    return number;
  }

  std::optional<Decimal> TakeDecimal() {
    std::string_view rest = Rest();
    std::optional<Decimal> number = Decimal::Take(rest);
    position_ = text_.size() - rest.size();
    return number;
  }

  Error Expected(const std::string& what) {
    std::string found(Rest().substr(0, 16));
    for (char& c : found) c = c < ' ' || c > '~' ? '?' : c;
    return Error{"expected " + what + " at character " + std::to_string(position_ + 1) +
                 ", but found " + (found.empty() ? "the end" : "`" + found + "`")};
  }

 private:
  std::string_view text_;
  size_t position_ = 0;
};

}  // namespace rules_jax
