#include "cc_consumer/formats/zip.h"

#include <algorithm>
#include <array>

#include "cc_consumer/internal/errors.h"

namespace rules_jax {
namespace {

constexpr uint64_t kInZip64Field = 0xffffffff;
constexpr uint64_t kMaxDeflateRatio = 1032;
constexpr uint64_t kEndBytes = 22, kLocator64Bytes = 20, kMaxCommentBytes = 0xffff;
constexpr char kDamaged[] = "the archive is cut short or damaged";

// The fixed part of a record, which starts with `magic`.
Result<std::string> ReadRecord(const File& file, uint64_t offset, std::string_view magic,
                               size_t size) {
  RJ_ASSIGN_OR_RETURN(std::string record, file.Read(offset, size));
  if (record.size() < size || !StartsWith(record, magic)) return Error{kDamaged};
  return record;
}

std::string_view Zip64Field(std::string_view fields) {
  for (uint64_t at = 0; at + 4 <= fields.size(); at += 4 + ReadLittleEndian(fields, at + 2, 2)) {
    if (ReadLittleEndian(fields, at, 2) == 1) return fields.substr(static_cast<size_t>(at) + 4);
  }
  return {};
}

struct Directory {
  uint64_t count;
  uint64_t offset;
};

Result<Directory> FindDirectory(const File& file) {
  const uint64_t size = std::min(file.size(), kLocator64Bytes + kEndBytes + kMaxCommentBytes);
  RJ_ASSIGN_OR_RETURN(const std::string tail, file.Read(file.size() - size, size));
  const size_t end = tail.rfind("PK\5\6");
  if (end == tail.npos || tail.size() - end < kEndBytes) return Error{kDamaged};
  if (end < kLocator64Bytes || tail.compare(end - kLocator64Bytes, 4, "PK\6\7")) {
    return Directory{ReadLittleEndian(tail, end + 10, 2), ReadLittleEndian(tail, end + 16, 4)};
  }
  RJ_ASSIGN_OR_RETURN(const std::string end64,
                      ReadRecord(file, ReadLittleEndian(tail, end - 12, 8), "PK\6\6", 56));
  return Directory{ReadLittleEndian(end64, 32, 8), ReadLittleEndian(end64, 48, 8)};
}

}  // namespace

Result<std::vector<ZipEntry>> ParseZip(const File& file) {
  RJ_ASSIGN_OR_RETURN(const Directory directory, FindDirectory(file));
  std::vector<ZipEntry> entries;
  // Entries that shared their data could make a small file fill any amount of memory.
  uint64_t unclaimed = file.size();
  for (uint64_t i = 0, at = directory.offset; i < directory.count; ++i) {
    RJ_ASSIGN_OR_RETURN(const std::string record, ReadRecord(file, at, "PK\1\2", 46));
    const auto field = [&](uint64_t offset, size_t size) {
      return ReadLittleEndian(record, offset, size);
    };
    const uint64_t method = field(10, 2), name_size = field(28, 2), fields_size = field(30, 2);
    if (method != 0 && method != 8) return Error{"it is compressed in a way that NumPy never uses"};
    RJ_ASSIGN_OR_RETURN(std::string name, file.Read(at + 46, name_size));
    RJ_ASSIGN_OR_RETURN(const std::string fields, file.Read(at + 46 + name_size, fields_size));
    uint64_t size = field(24, 4), stored_size = field(20, 4), local = field(42, 4), next_wide = 0;
    for (uint64_t* value : {&size, &stored_size, &local}) {
      if (*value == kInZip64Field)
        *value = ReadLittleEndian(Zip64Field(fields), 8 * next_wide++, 8);
    }
    RJ_ASSIGN_OR_RETURN(const std::string header, ReadRecord(file, local, "PK\3\4", 30));
    const uint64_t offset =
        local + 30 + ReadLittleEndian(header, 26, 2) + ReadLittleEndian(header, 28, 2);
    if (offset > file.size() || stored_size > std::min(file.size() - offset, unclaimed) ||
        size / kMaxDeflateRatio > stored_size) {
      return Error{kDamaged};
    }
    unclaimed -= stored_size;
    entries.push_back({std::move(name), offset, stored_size, method == 8, size,
                       static_cast<uint32_t>(field(16, 4))});
    at += 46 + name_size + fields_size + field(32, 2);
  }
  return entries;
}

uint32_t Crc32(std::string_view bytes) {
  // tables[n] has the remainder of each byte that n zero bytes follow.
  static const auto tables = [] {
    std::array<std::array<uint32_t, 256>, 8> remainders;
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (auto& table : remainders) {
        for (int bit = 0; bit < 8; ++bit)
          remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320 : 0);
        table[byte] = remainder;
      }
    }
    return remainders;
  }();
  uint32_t crc = ~0u;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const auto term = [&](int i, uint32_t carried) {
      return tables[7 - i][(static_cast<unsigned char>(bytes[i]) ^ carried) & 0xff];
    };
    crc = term(4, 0) ^ term(5, 0) ^ term(6, 0) ^ term(7, 0) ^ term(0, crc) ^ term(1, crc >> 8) ^
          term(2, crc >> 16) ^ term(3, crc >> 24);
  }
  for (const unsigned char byte : bytes) crc = tables[0][(crc ^ byte) & 0xff] ^ crc >> 8;
  return ~crc;
}

}  // namespace rules_jax
