// SHA-256. It lives here because the C++ side has no dependencies.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rules_jax {

class Sha256 {
 public:
  static constexpr size_t kDigits = 64;

  // `portable` leaves the CPU's SHA instructions unused, so that both ways can be tested.
  explicit Sha256(bool portable = false);
  Sha256& Add(std::string_view bytes);
  // In lower-case hex. Nothing can be added afterwards.
  std::string Finish();

 private:
  void (*compress_)(uint32_t* state, const char* blocks, size_t count);
  uint32_t state_[8];
  std::string pending_;
  uint64_t size_ = 0;
};

}  // namespace rules_jax
