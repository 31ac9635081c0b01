// Exact matmuls of bytes, whose right side stays in bytes. The sums wrap, as in XLA.
#pragma once

#include "cc_consumer/native/kernels/microkernels/gemm.h"
#include RJ_MULTIPLY_PAIRS_H

namespace rules_jax::native {
namespace {

// Takes a quad as two pairs of 16 bits: its even terms, and then its odd ones.
struct PairMultiplier {
  // The parts and their products take registers from the sums.
  static constexpr int kParts = 2, kRows = 4;
  static Vector<uint32_t> Part(Vector<uint32_t> quads, int part) {
    const auto halves = (Vector<uint16_t>)quads;
    return (Vector<uint32_t>)(part ? halves >> 8 : halves & 0xff);
  }
  static void AddProduct(Vector<uint32_t>& sums, uint32_t pair, Vector<uint32_t> pairs) {
    sums = AddPairProducts(sums, Splat(pair), pairs);
  }
};

// For a right side whose quads were taken apart in advance.
struct WidenedMultiplier : LaneMultiplier {
  static void AddProduct(Vector<uint32_t>& sums, uint32_t pair, Vector<uint32_t> pairs) {
    PairMultiplier::AddProduct(sums, pair, pairs);
  }
};

// Its `k` and `depth` count pairs.
void WidenPanel(const NarrowPanels& panels, int64_t k, int64_t depth, int64_t column, char* to) {
  const char* const quads = panels.data + column * sizeof(uint32_t) * panels.k;
  for (int64_t pair = k; pair < k + depth; ++pair, to += kPanelBytes) {
#pragma GCC unroll 2
    for (int64_t at = 0; at < kPanelBytes; at += kVectorBytes) {
      const Vector<uint32_t> both = Load<uint32_t>(quads + pair / 2 * kPanelBytes + at);
      Store<uint32_t>(to + at, PairMultiplier::Part(both, pair % 2));
    }
  }
}

constexpr WidenedInt8 kWidened = {MakeGemm<uint32_t, WidenedMultiplier>(), {WidenPanel, nullptr}};

// These are plain loops, which the compiler vectorizes.

template <typename Byte>
uint32_t SumOfRow(const void* row, int64_t k) {
  uint32_t sum = 0;
  for (int64_t i = 0; i < k; ++i) sum += static_cast<const Byte*>(row)[i];
  return sum;
}

template <typename Byte>
uint32_t WidenToPairs(const void* row, int64_t k, void* words) {
  const auto* __restrict bytes = static_cast<const Byte*>(row);
  auto* __restrict pairs = static_cast<int16_t*>(words);
  const int64_t whole = k - k % 4;
  for (int64_t i = 0; i < whole; i += 4) {
    pairs[i] = bytes[i], pairs[i + 1] = bytes[i + 2];
    pairs[i + 2] = bytes[i + 1], pairs[i + 3] = bytes[i + 3];
  }
  for (int i = 0; whole < k && i < 4; ++i)
    pairs[whole + i % 2 * 2 + i / 2] = whole + i < k ? bytes[whole + i] : 0;
  return SumOfRow<Byte>(row, k);
}

void RemoveOffset(const void* const* operands, void* tile, size_t row_bytes, size_t, size_t row,
                  size_t, size_t rows, size_t columns) {
  for (size_t i = 0; i < rows; ++i) {
    const uint32_t offset = 128 * static_cast<const uint32_t*>(operands[0])[row + i];
    auto* sums = reinterpret_cast<uint32_t*>(static_cast<char*>(tile) + i * row_bytes);
    for (size_t j = 0; j < columns; ++j) sums[j] -= offset;
  }
}

template <typename Byte>
constexpr Int8Microkernel MakeInt8(const Int8Microkernel* with_vnni = nullptr) {
  return {MakeGemm<uint32_t, PairMultiplier>(),
          PairMultiplier::kParts,
          WidenToPairs<Byte>,
          RemoveOffset,
          with_vnni,
          &kWidened};
}

}  // namespace
}  // namespace rules_jax::native
