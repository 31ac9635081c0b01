#include "cc_consumer/formats/cache_entry.h"

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/sha256.h"

namespace rules_jax {
namespace {

constexpr std::string_view kEntryMagic = "rules_jax.cache1";
constexpr size_t kHeaderBytes = kEntryMagic.size() + sizeof(uint64_t) + Sha256::kDigits;

}  // namespace

Result<CacheEntry> CacheEntry::Parse(std::string_view bytes, std::string_view key) {
  if (bytes.size() < kHeaderBytes || !StartsWith(bytes, kEntryMagic))
    return Error{"it is not an entry"};
  const CacheEntry entry{ReadLittleEndian(bytes, kEntryMagic.size(), 8),
                         bytes.substr(kHeaderBytes)};
  if (!StartsWith(bytes, entry.Header(key))) return Error{"its checksum is wrong"};
  return entry;
}

std::string CacheEntry::Header(std::string_view key) const {
  std::string header(kEntryMagic);
  for (int i = 0; i < 8; ++i) header += static_cast<char>(compile_microseconds >> 8 * i);
  // With the key in it, the checksum also tells an entry that was copied under another's name.
  return header + Sha256().Add(header).Add(key).Add(executable).Finish();
}

}  // namespace rules_jax
