#pragma once

#include <string>
#include <string_view>

namespace rules_jax {

class Sha256 {
 public:
  static constexpr size_t kDigits = 64;

  Sha256();
  Sha256& Add(std::string_view bytes);
  // In lower-case hex. Nothing can be added afterwards.
  std::string Finish();

 private:
  // OpenSSL's context, whose header users must not get from us.
  alignas(8) char context_[112];
};

}  // namespace rules_jax
