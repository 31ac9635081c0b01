#include "cc_consumer/formats/digest.h"

#include <cstring>

#include "cc_consumer/formats/sha256.h"

namespace rules_jax {
namespace {

constexpr std::string_view kStart = ";rules_jax.digest:";

void Add(Sha256& hash, std::string_view bytes, bool is_text) {
  for (size_t end; is_text && (end = bytes.find("\r\n")) != bytes.npos;
       bytes.remove_prefix(end + 1)) {
    hash.Add(bytes.substr(0, end));
  }
  hash.Add(bytes);
}

}  // namespace

Digest Digest::Of(std::string_view artifact, bool is_text) {
  Digest digest;
  Sha256 hash;
  if (const void* found = memmem(artifact.data(), artifact.size(), kStart.data(), kStart.size())) {
    const size_t start = static_cast<const char*>(found) - artifact.data() + kStart.size();
    digest.is_recorded = true;
    digest.recorded = artifact.substr(start, Sha256::kDigits);
    Add(hash, artifact.substr(0, start), is_text);
    hash.Add(std::string(digest.recorded.size(), '0'));
    artifact.remove_prefix(start + digest.recorded.size());
  }
  Add(hash, artifact, is_text);
  digest.actual = hash.Finish();
  return digest;
}

}  // namespace rules_jax
