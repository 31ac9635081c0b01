#include "cc_consumer/compilation_cache.h"

#include <sstream>

namespace rules_jax {

std::string CacheStats::ToJson() const {
  std::ostringstream json;
  json.imbue(std::locale::classic());
  json << "{\"compile_requests\": " << compile_requests << ", \"cache_hits\": " << cache_hits
       << ", \"cache_misses\": " << cache_misses << ", \"cache_skipped\": " << cache_skipped
       << ", \"cache_errors\": " << cache_errors
       << ", \"compile_time_saved_sec\": " << compile_time_saved_sec << "}";
  return json.str();
}

CacheStats CompilationCache::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

}  // namespace rules_jax
