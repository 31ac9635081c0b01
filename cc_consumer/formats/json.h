// JSON for stamps and safetensors headers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cc_consumer/result.h"

namespace rules_jax {

struct [[gnu::visibility("default")]] Json {
  enum class Type { kNull, kBool, kNumber, kString, kArray, kObject };
  static constexpr size_t kMaxDepth = 64;

  static Result<Json> Parse(std::string_view text);

  // The member `key`, or a null.
  const Json& operator[](std::string_view key) const;

  Type type = Type::kNull;
  bool boolean = false;
  std::optional<int64_t> integer;  // Set for a number without fraction or exponent.
  std::string string;
  std::vector<Json> items;        // An array's items, or an object's values.
  std::vector<std::string> keys;  // An object's keys.
};

// Bytes that are not UTF-8 become U+FFFD.
[[gnu::visibility("default")]] std::string JsonQuote(std::string_view text);

}  // namespace rules_jax
