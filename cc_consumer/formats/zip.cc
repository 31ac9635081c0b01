#include "cc_consumer/formats/zip.h"

#include <array>

#include "cc_consumer/formats/file.h"

namespace rules_jax {
namespace {

constexpr uint64_t kInZip64Field = 0xffffffff;
constexpr uint64_t kMaxDeflateRatio = 1032;

// Empty if any of it lies past the end.
std::string_view Slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.substr(offset, size) : "";
}

std::string_view Zip64Field(std::string_view fields) {
  for (uint64_t at = 0; at + 4 <= fields.size(); at += 4 + ReadLittleEndian(fields, at + 2, 2)) {
    if (ReadLittleEndian(fields, at, 2) == 1) return fields.substr(at + 4);
  }
  return {};
}

}  // namespace

Result<std::vector<ZipEntry>> ParseZip(std::string_view bytes) {
  const auto read = [&](uint64_t offset, size_t size) {
    return ReadLittleEndian(bytes, offset, size);
  };
  const Error damaged{"the archive is cut short or damaged"};
  const size_t end = bytes.rfind("PK\5\6");
  if (end == bytes.npos || bytes.size() - end < 22) return damaged;
  uint64_t count = read(end + 10, 2), at = read(end + 16, 4);
  if (end >= 20 && Slice(bytes, end - 20, 4) == "PK\6\7") {
    const uint64_t end64 = read(end - 12, 8);
    if (Slice(bytes, end64, 4) != "PK\6\6") return damaged;
    count = read(end64 + 32, 8);
    at = read(end64 + 48, 8);
  }

  std::vector<ZipEntry> entries;
  for (uint64_t i = 0; i < count; ++i) {
    if (Slice(bytes, at, 4) != "PK\1\2") return damaged;
    const uint64_t method = read(at + 10, 2), name_size = read(at + 28, 2);
    const uint64_t fields_size = read(at + 30, 2);
    if (method != 0 && method != 8) return Error{"it is compressed in a way that NumPy never uses"};
    uint64_t size = read(at + 24, 4), stored_size = read(at + 20, 4), local = read(at + 42, 4);
    const std::string_view wide = Zip64Field(Slice(bytes, at + 46 + name_size, fields_size));
    uint64_t next_wide = 0;
    for (uint64_t* value : {&size, &stored_size, &local}) {
      if (*value == kInZip64Field) *value = ReadLittleEndian(wide, 8 * next_wide++, 8);
    }
    if (Slice(bytes, local, 4) != "PK\3\4") return damaged;
    const std::string_view data =
        Slice(bytes, local + 30 + read(local + 26, 2) + read(local + 28, 2), stored_size);
    if (data.size() != stored_size || size / kMaxDeflateRatio > stored_size) return damaged;
    entries.push_back({Slice(bytes, at + 46, name_size), data, method == 8, size,
                       static_cast<uint32_t>(read(at + 16, 4))});
    at += 46 + name_size + fields_size + read(at + 32, 2);
  }
  return entries;
}

uint32_t Crc32(std::string_view bytes) {
  static const auto table = [] {
    std::array<uint32_t, 256> remainders;
    for (uint32_t i = 0; i < 256; ++i) {
      uint32_t& remainder = remainders[i] = i;
      for (int bit = 0; bit < 8; ++bit)
        remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320 : 0);
    }
    return remainders;
  }();
  uint32_t crc = ~0u;
  for (const unsigned char byte : bytes) crc = table[(crc ^ byte) & 0xff] ^ crc >> 8;
  return ~crc;
}

}  // namespace rules_jax
