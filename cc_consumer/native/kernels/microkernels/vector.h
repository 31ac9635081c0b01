// The vectors of one instruction set. microkernels.bzl defines the macros.
//
// All in this directory must have internal linkage, and so must every function that it includes.
// Otherwise the linker could give other code a copy with instructions that the processor lacks.
#pragma once

#include "cc_consumer/native/kernels/microkernels.h"
#include "cc_consumer/native/kernels/read.h"

namespace rules_jax::native {

RJ_DECLARE_MICROKERNELS(RJ_MICROKERNELS)

namespace {

constexpr int64_t kVectorBytes = RJ_VECTOR_BYTES;
// Of one row of a packed panel. AVX2 and AVX-512 agree on it, so they can read the same weights.
constexpr int64_t kPanelBytes = RJ_PANEL_BYTES;
constexpr int kVectorsPerPanel = kPanelBytes / kVectorBytes;

template <typename T>
constexpr int64_t kLanesOf = kVectorBytes / sizeof(T);

template <typename T>
struct VectorOf {
  typedef T Aligned __attribute__((vector_size(kVectorBytes), may_alias));
  typedef T Unaligned __attribute__((vector_size(kVectorBytes), may_alias, aligned(1)));
};
template <typename T>
using Vector = typename VectorOf<T>::Aligned;

template <typename T>
inline Vector<T> Load(const void* from) {
  return *static_cast<const typename VectorOf<T>::Unaligned*>(from);
}

template <typename T>
inline void Store(void* to, Vector<T> value) {
  *static_cast<typename VectorOf<T>::Unaligned*>(to) = value;
}

// Taking away 0 keeps the sign of -0.
template <typename T>
inline Vector<T> Splat(T value) {
  return value - Vector<T>{};
}

}  // namespace
}  // namespace rules_jax::native
