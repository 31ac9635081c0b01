// The microkernel that reduces one axis of an array.
#pragma once

#include "cc_consumer/native/kernels/microkernels/combine.h"

namespace rules_jax::native {
namespace {

template <Reduction kKind, typename T>
inline Vector<T> Term(const T* first, const T* second, int64_t at) {
  if constexpr (kKind == Reduction::kSumOfProducts)
    return Load<T>(first + at) * Load<T>(second + at);
  return Load<T>(first + at);
}

// The same for fewer elements than a vector has.
template <Reduction kKind, typename T>
inline Vector<T> PartialTerm(const T* first, const T* second, int64_t at, int64_t lanes) {
  Vector<T> term = T{kIdentity<kKind>} + Vector<T>{};
  for (int64_t i = 0; i < lanes; ++i) {
    term[i] = kKind == Reduction::kSumOfProducts ? first[at + i] * second[at + i] : first[at + i];
  }
  return term;
}

// The same for the last `lanes` before `end`, if a whole vector ends there.
template <Reduction kKind, typename T>
inline Vector<T> LastTerms(const T* first, const T* second, int64_t end, int64_t lanes) {
  Vector<T> from_end;
#pragma GCC unroll 16
  for (int i = 0; i < kLanesOf<T>; ++i) from_end[i] = kLanesOf<T> - i;
  const Vector<T> identity = T{kIdentity<kKind>} + Vector<T>{};
  return from_end > static_cast<T>(lanes) ? identity
                                          : Term<kKind>(first, second, end - kLanesOf<T>);
}

// Combine's care for a maximum costs three times as much as the maximum. As an integer, a float's
// bits order it among those of its sign, and the largest negative number has the least bits.
template <Reduction kKind>
inline Vector<float> Extreme(const float* first, int64_t count, int64_t step) {
  using Signed = Vector<int32_t>;
  using Unsigned = Vector<uint32_t>;
  constexpr uint32_t kSign = 1u << 31, kMinusInfinity = 0xff800000;
  Unsigned least = Load<uint32_t>(first), most = least;
  Signed most_signed = (Signed)least;
#pragma GCC unroll 4
  for (int64_t i = 1; i < count; ++i) {
    const Unsigned bits = Load<uint32_t>(first + i * step);
    least = bits < least ? bits : least;
    most = bits > most ? bits : most;
    most_signed = (Signed)bits > most_signed ? (Signed)bits : most_signed;
  }
  const Signed has_nan = (most > kMinusInfinity) |
                         ((most_signed >= 0) & ((Unsigned)most_signed > kMinusInfinity - kSign));
  const Unsigned result = kKind == Reduction::kMax
                              ? (most_signed >= 0 ? (Unsigned)most_signed : least)
                              : (most >= kSign ? most : least);
  return (Vector<float>)(result | (Unsigned)has_nan);
}

// Of `count` vectors that are `step` apart. Long runs are halved, so that errors grow slowly.
template <Reduction kKind, typename T>
Vector<T> ReduceVectors(const T* first, const T* second, int64_t count, int64_t step,
                        int64_t lanes) {
  if constexpr (kKind == Reduction::kMax || kKind == Reduction::kMin) {
    if (count && lanes == kLanesOf<T>) return Extreme<kKind>(first, count, step);
  }
  if (count > 96) {
    const int64_t half = count / 2;
    return Combine<kKind>(
        ReduceVectors<kKind>(first, second, half, step, lanes),
        ReduceVectors<kKind>(first + half * step, second + half * step, count - half, step, lanes));
  }
  const Vector<T> identity = T{kIdentity<kKind>} + Vector<T>{};
  Vector<T> parts[4] = {identity, identity, identity, identity};
  int64_t i = 0;
  for (; lanes == kLanesOf<T> && i + 4 <= count; i += 4) {
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j)
      parts[j] = Combine<kKind>(parts[j], Term<kKind>(first, second, (i + j) * step));
  }
  for (; i + 4 <= count; i += 4) {
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j)
      parts[j] = Combine<kKind>(parts[j], PartialTerm<kKind>(first, second, (i + j) * step, lanes));
  }
  for (; i < count; ++i) {
    parts[0] = Combine<kKind>(parts[0], lanes == kLanesOf<T>
                                            ? Term<kKind>(first, second, i * step)
                                            : PartialTerm<kKind>(first, second, i * step, lanes));
  }
  return Combine<kKind>(Combine<kKind>(parts[0], parts[1]), Combine<kKind>(parts[2], parts[3]));
}

template <Reduction kKind, typename T>
inline T AcrossLanes(Vector<T> vector) {
#pragma GCC unroll 4
  for (int64_t shift = kLanesOf<T> / 2; shift; shift /= 2) {
    T shifted[kLanesOf<T>];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanesOf<T>; ++i) shifted[i] = vector[i ^ shift];
    vector = Combine<kKind>(vector, Load<T>(shifted));
  }
  return vector[0];
}

// For rows that are narrower than a vector. As many rows as a vector has lanes make `inner`
// vectors.
template <Reduction kKind, typename T>
[[gnu::noinline]] void ReduceNarrowRows(const T* first, const T* second, int64_t length,
                                        int64_t inner, T* output) {
  constexpr int64_t kLanes = kLanesOf<T>;
  constexpr Reduction kCombined = kKind == Reduction::kSumOfProducts ? Reduction::kSum : kKind;
  if (inner < 1) return;
  const int64_t groups = length / kLanes, rest = groups * kLanes * inner;
  T rows[kLanes * kLanes];
  for (int64_t at = 0; at < inner * kLanes; at += kLanes) {
    Store<T>(rows + at,
             ReduceVectors<kKind>(first + at, second + at, groups, inner * kLanes, kLanes));
  }
  const Vector<T> result = Combine<kKind>(
      ReduceVectors<kCombined>(rows, rows, kLanes, inner, inner),
      ReduceVectors<kKind>(first + rest, second + rest, length % kLanes, inner, inner));
  for (int64_t i = 0; i < inner; ++i) output[i] = result[i];
}

template <Reduction kKind, typename T>
void ReduceFirstAxis(const T* first, const T* second, int64_t length, int64_t inner, T* output) {
  constexpr int64_t kLanes = kLanesOf<T>;
  if (inner == 1) {
    const int64_t whole = length / kLanes, rest = length % kLanes;
    Vector<T> all = ReduceVectors<kKind>(first, second, whole, kLanes, kLanes);
    if (rest) {
      all = Combine<kKind>(all, whole ? LastTerms<kKind>(first, second, length, rest)
                                      : PartialTerm<kKind>(first, second, 0, rest));
    }
    *output = AcrossLanes<kKind, T>(all);
    return;
  }
  if (inner < kLanes) return ReduceNarrowRows<kKind>(first, second, length, inner, output);
  for (int64_t next = 0; next < inner; next += kLanes) {
    const int64_t at =
        next + kLanes > inner ? inner - kLanes : next;  // The last overlaps the one before.
    Store<T>(output + at, ReduceVectors<kKind>(first + at, second + at, length, inner, kLanes));
  }
}

template <Reduction kKind, typename T>
constexpr ReduceMicrokernel MakeReduce() {
  return {sizeof(T),
          [](const void* first, const void* second, int64_t length, int64_t inner, void* output) {
            ReduceFirstAxis<kKind>(static_cast<const T*>(first), static_cast<const T*>(second),
                                   length, inner, static_cast<T*>(output));
          }};
}

}  // namespace
}  // namespace rules_jax::native
