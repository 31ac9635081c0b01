// GoogleTest helpers for rules_jax::Result and rules_jax::Status.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

// The value of a result that must have one. The tests are compiled without exceptions, so a
// failure ends the process.
template <typename Result>
auto Value(Result result) {
  if (!result.ok()) {
    ADD_FAILURE() << result.error();
    std::fflush(stdout);
    std::abort();
  }
  return *std::move(result);
}

template <typename Result>
testing::AssertionResult IsOk(const Result& result) {
  if (result.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.error();
}

template <typename Result>
testing::AssertionResult FailsWith(const Result& result, std::string_view text) {
  if (result.ok()) return testing::AssertionFailure() << "it succeeded";
  if (std::string_view(result.error()).find(text) == std::string_view::npos) {
    return testing::AssertionFailure() << "its error is: " << result.error();
  }
  return testing::AssertionSuccess();
}
