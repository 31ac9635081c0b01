#pragma once

#include <sys/mman.h>

#include <cstdlib>

namespace rules_jax {

// For memory that is about to be filled, where page faults would take longer than the filling.
// Null when memory is short. free() releases it.
inline void* AllocateToFill(size_t size, size_t alignment) {
  constexpr size_t kHugePage = 2 << 20;
  const bool is_large = size >= kHugePage;
  void* data = nullptr;
  if (posix_memalign(&data, is_large ? kHugePage : alignment, size ? size : 1)) return nullptr;
  if (is_large) madvise(data, size - size % kHugePage, MADV_HUGEPAGE);
  return data;
}

}  // namespace rules_jax
