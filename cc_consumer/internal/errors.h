// Helpers for building and passing on errors.
#pragma once

#include <string>
#include <vector>

#include "cc_consumer/result.h"

#define RJ_CONCAT_INNER(a, b) a##b
#define RJ_CONCAT(a, b) RJ_CONCAT_INNER(a, b)

#define RJ_RETURN_IF_ERROR(expression)                                            \
  if (auto rj_result = (expression); !rj_result.ok()) return ::rules_jax::Error { \
      rj_result.error()                                                           \
    }

#define RJ_ASSIGN_OR_RETURN(target, expression) \
  RJ_ASSIGN_OR_RETURN_INNER(RJ_CONCAT(rj_result_, __LINE__), target, expression)
#define RJ_ASSIGN_OR_RETURN_INNER(result, target, expression)  \
  auto result = (expression);                                  \
  if (!result.ok()) return ::rules_jax::Error{result.error()}; \
  target = *std::move(result)

namespace rules_jax {

// `result`, with "context: " before its message if it failed.
template <typename T>
Result<T> InContext(const std::string& context, Result<T> result) {
  if (!result.ok()) return Error{context + ": " + result.error()};
  return result;
}

inline std::string Join(const std::vector<std::string>& parts, const char* separator = ", ") {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text += (i ? separator : "") + parts[i];
  return text;
}

}  // namespace rules_jax
