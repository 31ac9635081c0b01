// One query on a block of keys or values.
#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

// The lanes decide the order of a score's sum, and AVX-512 must give the results of AVX2.
constexpr int kPartLanes = kVectorBytes < 32 ? 4 : 8;
typedef float Part __attribute__((vector_size(4 * kPartLanes)));
typedef int32_t PartBits __attribute__((vector_size(4 * kPartLanes)));

#ifdef __clang__
#define RJ_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define RJ_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, PartBits{__VA_ARGS__})
#endif

// In each group of four lanes: the sums of a's two pairs, and then those of b's.
inline Part AddPairs(Part a, Part b) {
#if RJ_VECTOR_BYTES < 32
  return RJ_SHUFFLE(a, b, 0, 2, 4, 6) + RJ_SHUFFLE(a, b, 1, 3, 5, 7);
#else
  return RJ_SHUFFLE(a, b, 0, 2, 8, 10, 4, 6, 12, 14) + RJ_SHUFFLE(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
#endif
}

inline uint32_t FromBfloat16(uint32_t bits) { return bits << 16; }

inline uint32_t FromFloat16(uint32_t bits) {
  const int32_t size = bits & 0x7fff,
                normal = (size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23);
  // Arithmetic would flush a subnormal float, so those go by way of their integers.
  const float small = size * 0x1p-24f;
  const uint32_t is_small = -static_cast<uint32_t>(size < 0x400);
  return (Read<uint32_t>(&small) & is_small) | (normal & ~is_small) | (bits ^ size) << 16;
}

// The compiler vectorizes this better than it converts a vector.
template <uint32_t (*kWiden)(uint32_t), int kCount>
inline void WidenRun(const uint16_t* __restrict from, float* __restrict to) {
  for (int i = 0; i < kCount; ++i) {
    const uint32_t bits = kWiden(from[i]);
    to[i] = Read<float>(&bits);
  }
}

template <uint32_t (*kWiden)(uint32_t)>
void WidenAs(const FeatureRows rows, float* to) {
  for (int64_t row = 0; row < rows.count; ++row, to += rows.depth) {
    const uint16_t* from = static_cast<const uint16_t*>(rows.data) + row * rows.step;
    int64_t i = 0;
    for (; i + 32 <= rows.depth; i += 32) WidenRun<kWiden, 32>(from + i, to + i);
    for (; i < rows.depth; i += 8) WidenRun<kWiden, 8>(from + i, to + i);
  }
}

void Widen(KeyType type, const FeatureRows& rows, float* to) {
  type == KeyType::kBf16 ? WidenAs<FromBfloat16>(rows, to) : WidenAs<FromFloat16>(rows, to);
}

void Score(const float* query, const FeatureRows& shared, float* scores) {
  constexpr int kKeys = 8;
  const FeatureRows keys = shared;  // Which no store can change.
  for (int64_t first = 0; first < keys.count; first += kKeys) {
    const int64_t count = keys.count - first < kKeys ? keys.count - first : kKeys;
    const float* rows[kKeys];
#pragma GCC unroll 8
    for (int j = 0; j < kKeys; ++j)
      rows[j] = static_cast<const float*>(keys.data) + (first + (j < count ? j : 0)) * keys.step;
    Part sums[kKeys] = {};
    for (int64_t i = 0; i < keys.depth; i += kPartLanes) {
#pragma GCC unroll 8
      for (int j = 0; j < kKeys; ++j) sums[j] += Read<Part>(query + i) * Read<Part>(rows[j] + i);
    }
    const Part low = AddPairs(AddPairs(sums[0], sums[1]), AddPairs(sums[2], sums[3])),
               high = AddPairs(AddPairs(sums[4], sums[5]), AddPairs(sums[6], sums[7]));
#if RJ_VECTOR_BYTES < 32
    const Part totals[] = {low, high};
#else
    const Part totals[] = {RJ_SHUFFLE(low, high, 0, 1, 2, 3, 8, 9, 10, 11) +
                           RJ_SHUFFLE(low, high, 4, 5, 6, 7, 12, 13, 14, 15)};
#endif
    count == kKeys ? memcpy(scores + first, totals, sizeof totals)
                   : memcpy(scores + first, totals, count * sizeof(float));
  }
}

template <int kVectors>
void MixColumns(const float* weights, const FeatureRows& values, int64_t column, float* totals,
                float* rounded_off) {
  using Floats = Vector<float>;
  Floats sums[2][kVectors] = {};
  const auto add = [&](int64_t key, int turn) {
    const float* row = static_cast<const float*>(values.data) + key * values.step + column;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v)
      sums[turn][v] += weights[key] * Load<float>(row + v * kLanesOf<float>);
  };
  int64_t key = 0;
  for (; key + 1 < values.count; key += 2) add(key, 0), add(key + 1, 1);
  if (key < values.count) add(key, 0);
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const int64_t at = column + v * kLanesOf<float>;
    const Floats before = Load<float>(totals + at),
                 term = (sums[0][v] + sums[1][v]) + Load<float>(rounded_off + at),
                 total = before + term, lost = term - (total - before);
    Store<float>(totals + at, total);
    Store<float>(rounded_off + at, lost - lost == 0 ? lost : Floats{});
  }
}

void Mix(const float* weights, const FeatureRows& values, float* totals, float* rounded_off) {
  int64_t column = 0;
  for (; column + 4 * kLanesOf<float> <= values.depth; column += 4 * kLanesOf<float>)
    MixColumns<4>(weights, values, column, totals, rounded_off);
  for (; column < values.depth; column += kLanesOf<float>)
    MixColumns<1>(weights, values, column, totals, rounded_off);
}

}  // namespace

const AttentionMicrokernel RJ_MICROKERNELS::kAttentionF32 = {Widen, Score, Mix};

}  // namespace rules_jax::native
