#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax {

// Closes its file.
struct Descriptor {
  ~Descriptor();
  int number;
};

// A file, read by position. It is never mapped, because saving it again truncates it, and reading
// a mapping past the new end raises SIGBUS. A pipe is read to its end when it is opened.
class File {
 public:
  static Result<File> Open(const std::string& path);
  // Views `bytes`.
  explicit File(std::string_view bytes) : bytes_(bytes), size_(bytes.size()) {}

  uint64_t size() const { return size_; }
  // Fails unless the file has all of them.
  Result<> ReadInto(void* destination, uint64_t offset, size_t size) const;
  // Fewer where the file ends first.
  Result<std::string> Read(uint64_t offset, uint64_t size) const;

  // Fails if the file was written to after Open: what was read may then be a mix of two versions.
  Result<> CheckUnchanged() const;
  bool IsSameFileAs(const File& other) const;

 private:
  friend class FileContent;
  struct Opened;

  std::shared_ptr<const Opened> opened_;
  std::optional<std::string_view> bytes_;  // Unless it is a regular file.
  uint64_t size_;
};

// A copy of all of a file. A null follows it, since MLIR's parser reads a text up to one.
class FileContent {
 public:
  static Result<FileContent> Open(const std::string& path);
  std::string_view bytes() const { return bytes_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

// Also creates its parents. It may exist already.
Result<> CreateDirectories(const std::string& path);
// Writes beside `path` and renames, so that a failure leaves no partial file.
Result<> WriteFileAtomically(const std::string& path, std::string_view bytes);
// For the handler of a fatal signal: removes the file that WriteFileAtomically is writing.
void RemovePartialFile();

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

// Without the byte order mark that an editor may have added.
inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(StartsWith(text, "\xef\xbb\xbf") ? 3 : 0);
}

// The `size`-byte little-endian number at `offset`. Bytes past the end count as zero.
inline uint64_t ReadLittleEndian(std::string_view bytes, uint64_t offset, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size && offset < bytes.size() && i < bytes.size() - offset; ++i) {
    value |= uint64_t{static_cast<unsigned char>(bytes[static_cast<size_t>(offset) + i])} << 8 * i;
  }
  return value;
}

}  // namespace rules_jax
