#pragma once

#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

template <typename T>
void Substitute(const Substitution& system) {
  // An upper triangular system is a lower one, read from its end.
  const int64_t rows = system.rows, last = system.lower ? 0 : rows - 1,
                sign = system.lower ? 1 : -1, down = sign * system.down,
                across = sign * system.across, step = sign * kPanelBytes;
  const T* row = static_cast<const T*>(system.triangle) + last * (system.down + system.across);
  char* const x = system.panel + last * kPanelBytes;
  for (int64_t i = 0; i < rows; ++i) {
    const T* entries = row + i * down;
    Vector<T> sums[kVectorsPerPanel] = {};
    for (int64_t k = 0; k < i; ++k) {
#pragma GCC unroll 2
      for (int v = 0; v < kVectorsPerPanel; ++v)
        sums[v] += entries[k * across] * Load<T>(x + k * step + v * kVectorBytes);
    }
#pragma GCC unroll 2
    for (int v = 0; v < kVectorsPerPanel; ++v) {
      char* at = x + i * step + v * kVectorBytes;
      const Vector<T> rest = Load<T>(at) - sums[v];
      Store<T>(at, system.unit_diagonal ? rest : rest / entries[i * across]);
    }
  }
}

}  // namespace
}  // namespace rules_jax::native
