#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstdlib>

namespace rules_jax {

// For memory that is about to be filled, where page faults would take longer than the filling.
// Null when memory is short. free() releases it.
inline void* AllocateToFill(size_t size, size_t alignment) {
  void* data = nullptr;
#ifdef MADV_HUGEPAGE
  if (constexpr size_t kHugePage = 2 << 20; size >= kHugePage) {
    if (posix_memalign(&data, kHugePage, size)) return nullptr;
    madvise(data, size - size % kHugePage, MADV_HUGEPAGE);
    return data;
  }
#endif
  if (posix_memalign(&data, alignment, size ? size : 1)) return nullptr;
  return data;
}

}  // namespace rules_jax
