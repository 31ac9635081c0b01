#pragma once

#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>

#define CHECK(condition)                                                      \
  if (!(condition)) {                                                         \
    std::cerr << __FILE__ ":" << __LINE__ << ": failed: " #condition << "\n"; \
    std::exit(1);                                                             \
  }

// Each takes a rules_jax::Result.
template <typename Result>
auto Value(Result result) {
  std::cerr << result.error();
  CHECK(result.ok());
  return *std::move(result);
}

template <typename Result>
bool FailsWith(const Result& result, const char* text) {
  return !result.ok() && result.error().find(text) != std::string::npos;
}
