#pragma once

#if __cplusplus < 201703L
#error "rules_jax needs C++17: add `build --cxxopt=-std=c++17` to your .bazelrc"
#endif

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

namespace rules_jax {

// Why a call failed, in words meant for the person who has to fix it.
struct Error {
  std::string message;
};

// A value or an error. Check ok() first: reading the value of an error prints it, and aborts.
template <typename T = void>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error.message)) {}

  bool ok() const { return value_.has_value(); }
  explicit operator bool() const { return ok(); }
  // Empty when ok().
  const std::string& error() const { return error_; }

  T& value() & { return CheckOk(), *value_; }
  const T& value() const& { return CheckOk(), *value_; }
  T value() && { return std::move(value()); }
  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  void CheckOk() const {
    if (ok()) return;
    std::fprintf(stderr, "rules_jax: the value of a failed Result was read: %s\n", error_.c_str());
    std::abort();
  }

  std::optional<T> value_;
  std::string error_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : ok_(false), error_(std::move(error.message)) {}

  bool ok() const { return ok_; }
  explicit operator bool() const { return ok_; }
  const std::string& error() const { return error_; }

 private:
  bool ok_ = true;
  std::string error_;
};

}  // namespace rules_jax
