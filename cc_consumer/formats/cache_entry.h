// One file of a compilation cache. docs/formats.md defines it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax {

struct CacheEntry {
  // Fails unless `bytes` is a whole entry for `key`. The result views `bytes`.
  static Result<CacheEntry> Parse(std::string_view bytes, std::string_view key);
  // What comes before `executable` in the file.
  std::string Header(std::string_view key) const;

  uint64_t compile_microseconds = 0;
  std::string_view executable;
};

}  // namespace rules_jax
