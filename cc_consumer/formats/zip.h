#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc_consumer/result.h"

namespace rules_jax {

struct ZipEntry {
  std::string_view name;
  std::string_view data;  // As stored.
  bool deflated;
  uint64_t size;  // After inflating.
  uint32_t crc32;
};

// The entries of a zip archive, such as a .npz, as views of `bytes`.
Result<std::vector<ZipEntry>> ParseZip(std::string_view bytes);

uint32_t Crc32(std::string_view bytes);

}  // namespace rules_jax
