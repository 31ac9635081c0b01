#pragma once

#include <memory>

#include "cc_consumer/compilation_cache.h"
#include "cc_consumer/loader/backend.h"

namespace rules_jax {

// A backend behind a cache, which may be null. Trouble with the cache costs a compilation at most.
class CachedCompiler {
 public:
  CachedCompiler(std::shared_ptr<const Backend> backend, std::shared_ptr<CompilationCache> cache)
      : backend_(std::move(backend)), cache_(std::move(cache)) {}

  const Backend& backend() const { return *backend_; }
  Compiled Compile(const Source& source) const;

  static std::string Key(const Source& source, const Backend::Fingerprint& fingerprint);

 private:
  Compiled Load(const Source& source, const std::string& key) const;
  void Store(const Executable& executable, const std::string& key, double seconds) const;
  void Record(uint64_t CacheStats::* counter, const std::string& line,
              double seconds_saved = 0) const;

  std::shared_ptr<const Backend> backend_;
  std::shared_ptr<CompilationCache> cache_;
};

}  // namespace rules_jax
