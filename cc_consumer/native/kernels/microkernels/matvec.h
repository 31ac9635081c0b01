// A vector times a matrix that is not packed. Each element is read once, so packing could not pay.
#pragma once

#include "cc_consumer/native/kernels/microkernels/results.h"

namespace rules_jax::native {
namespace {

// `kColumns` results from `first` on, for a matrix whose columns are contiguous.
template <typename T, int kColumns>
void DotProducts(const UnpackedMatvec& matvec, int64_t first) {
  // The lanes decide the order of the sum, and AVX-512 must give the results of AVX2.
  typedef T Part __attribute__((vector_size(kVectorBytes < 32 ? kVectorBytes : 32)));
  constexpr int64_t kLanes = sizeof(Part) / sizeof(T);
  const T* a = reinterpret_cast<const T*>(matvec.a);
  const T* columns[kColumns];
  Part sums[kColumns] = {};
  for (int j = 0; j < kColumns; ++j)
    columns[j] = reinterpret_cast<const T*>(matvec.b + (first + j) * matvec.b_column);
  const int64_t in_vectors = matvec.depth - matvec.depth % kLanes;
  // The processor's own prefetching does not keep up with so many short streams.
  const bool prefetches = matvec.b_column == matvec.depth * static_cast<int64_t>(sizeof(T)) &&
                          matvec.b_column * matvec.columns > kCachedBytes;
  const char* next = matvec.b + (first + kColumns) * matvec.b_column;
  for (int64_t k = 0; k < in_vectors; k += kLanes, next += sizeof sums) {
#pragma GCC unroll 4
    for (size_t at = 0; at < sizeof sums; at += 64) {
      if (prefetches) __builtin_prefetch(next + at, 0, 1);
    }
#pragma GCC unroll 8
    for (int j = 0; j < kColumns; ++j) sums[j] += Read<Part>(a + k) * Read<Part>(columns[j] + k);
  }
#pragma GCC unroll 8
  for (int j = 0; j < kColumns; ++j) {
    T sum = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) sum += sums[j][lane];
    for (int k = 0; k < matvec.depth % kLanes; ++k)
      sum += a[in_vectors + k] * columns[j][in_vectors + k];
    StoreSums(sum, matvec.subtract, matvec.subtract, matvec.c + (first + j) * sizeof(T));
  }
}

// Adds `kRows` scaled rows from `first` on to the result, for a matrix whose rows are contiguous.
template <typename T, int kRows>
void AddRows(const UnpackedMatvec& shared, int64_t first) {
  const UnpackedMatvec matvec = shared;  // Which no store can change.
  T scales[kRows];
  memcpy(scales, matvec.a + first * sizeof(T), sizeof scales);
  const auto add = [&](auto sum, int64_t column) {
    const char* b = matvec.b + first * matvec.b_row + column * sizeof(T);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) sum += scales[i] * Read<decltype(sum)>(b + i * matvec.b_row);
    StoreSums(sum, first > 0 || matvec.subtract, matvec.subtract, matvec.c + column * sizeof(T));
  };
  int64_t column = 0;
  for (; column + kLanesOf<T> <= matvec.columns; column += kLanesOf<T>) add(Vector<T>{}, column);
  for (; column < matvec.columns; ++column) add(T{}, column);
}

template <typename T>
void MultiplyUnpacked(const UnpackedMatvec& matvec) {
  constexpr int kAtOnce = 8;
  int64_t done = 0;
  if (matvec.b_row == sizeof(T)) {
    for (; done + kAtOnce <= matvec.columns; done += kAtOnce) DotProducts<T, kAtOnce>(matvec, done);
    for (; done < matvec.columns; ++done) DotProducts<T, 1>(matvec, done);
    return;
  }
  for (; done + kAtOnce <= matvec.depth; done += kAtOnce) AddRows<T, kAtOnce>(matvec, done);
  for (; done < matvec.depth; ++done) AddRows<T, 1>(matvec, done);
}

}  // namespace
}  // namespace rules_jax::native
