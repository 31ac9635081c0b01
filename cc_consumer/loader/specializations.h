#pragma once

#include <list>
#include <mutex>

#include "cc_consumer/loader/cached_compiler.h"

namespace rules_jax {

// The most recently used compilations of an artifact with open sizes. Thread-safe.
class Specializations {
 public:
  explicit Specializations(size_t capacity) : capacity_(capacity) {}

  Compiled Get(const CachedCompiler& compiler, const Source& source);
  size_t size() const;

 private:
  struct Entry {
    std::vector<Shape> shapes;
    std::shared_ptr<const Executable> executable;
  };

  // Moves the entry to the front. The caller holds the mutex.
  std::shared_ptr<const Executable> Find(const std::vector<Shape>& shapes);

  const size_t capacity_;
  mutable std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace rules_jax
