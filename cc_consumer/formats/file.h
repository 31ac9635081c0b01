#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax {

// Closes its file.
struct Descriptor {
  ~Descriptor();
  int number;
};

// The bytes of a file: mapped if it is a regular one, read if it is a pipe.
class FileContent {
 public:
  static Result<FileContent> Open(const std::string& path);
  std::string_view bytes() const { return bytes_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

// Writes beside `path` and renames, so that a failure leaves no partial file.
Result<> WriteFileAtomically(const std::string& path, std::string_view bytes);

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

// The `size`-byte little-endian number at `offset`. Bytes past the end count as zero.
inline uint64_t ReadLittleEndian(std::string_view bytes, uint64_t offset, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size && offset < bytes.size() && i < bytes.size() - offset; ++i) {
    value |= uint64_t{static_cast<unsigned char>(bytes[offset + i])} << 8 * i;
  }
  return value;
}

}  // namespace rules_jax
