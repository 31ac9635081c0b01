#include "cc_consumer/formats/sha256.h"

#include <cstdio>
#include <cstdlib>

// The names that the target openssl_sha256 gives them.
#define SHA256_Init rules_jax_SHA256_Init
#define SHA256_Update rules_jax_SHA256_Update
#define SHA256_Final rules_jax_SHA256_Final
#define OPENSSL_SUPPRESS_DEPRECATED
#pragma GCC visibility push(hidden)
#include <openssl/sha.h>
#pragma GCC visibility pop

namespace rules_jax {

Sha256::Sha256() {
  static_assert(sizeof context_ == sizeof(SHA256_CTX));
  SHA256_Init(reinterpret_cast<SHA256_CTX*>(context_));
}

Sha256& Sha256::Add(std::string_view bytes) {
  SHA256_Update(reinterpret_cast<SHA256_CTX*>(context_), bytes.data(), bytes.size());
  return *this;
}

std::string Sha256::Finish() {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256_Final(digest, reinterpret_cast<SHA256_CTX*>(context_));
  char digits[kDigits + 1];
  for (size_t i = 0; i < sizeof digest; ++i) std::snprintf(digits + 2 * i, 3, "%02x", digest[i]);
  return digits;
}

}  // namespace rules_jax
