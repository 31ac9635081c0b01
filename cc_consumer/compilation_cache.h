#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace rules_jax {

struct CacheOptions {
  // Made, for this user alone, when it is first needed. If empty, requests are only counted.
  std::string directory;
  // A program that compiles faster, or to less, is not stored.
  double min_compile_seconds = 0;
  uint64_t min_entry_bytes = 0;
  // Past this, the least recently used entries go.
  uint64_t max_bytes = uint64_t{4} << 30;
  // If set, gets a line for each thing that the cache does, from any thread.
  std::function<void(std::string_view)> log;
};

struct CacheStats {
  uint64_t compile_requests = 0;
  uint64_t cache_hits = 0;
  uint64_t cache_misses = 0;   // Compiled and stored.
  uint64_t cache_skipped = 0;  // Compiled, but under a threshold or over the whole limit.
  uint64_t cache_errors = 0;   // Compiled, but it could not be stored.
  double compile_time_saved_sec = 0;

  std::string ToJson() const;
};

// Keeps compiled programs on disk, for ProgramOptions::cache. Threads, processes and machines may
// share a directory.
class CompilationCache {
 public:
  explicit CompilationCache(CacheOptions options) : options_(std::move(options)) {}

  const CacheOptions& options() const { return options_; }
  CacheStats stats() const;

 private:
  friend class CachedCompiler;

  const CacheOptions options_;
  mutable std::mutex mutex_;
  CacheStats stats_;
};

}  // namespace rules_jax
