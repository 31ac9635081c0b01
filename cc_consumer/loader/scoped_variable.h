#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace rules_jax {

// Sets or hides a variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    Set(value);
  }
  ~ScopedVariable() { Set(old_ ? old_->c_str() : nullptr); }

 private:
  void Set(const char* value) { value ? setenv(name_, value, 1) : unsetenv(name_); }
  const char* name_;
  std::optional<std::string> old_;
};

// XLA logs as it starts, unless this is set. The user's own level stands.
inline ScopedVariable QuietLog() {
  const char* chosen = std::getenv("TF_CPP_MIN_LOG_LEVEL");
  return {"TF_CPP_MIN_LOG_LEVEL", std::string(chosen ? chosen : "3").c_str()};
}

}  // namespace rules_jax
