// The GEMM microkernel, with its tile sizes, and the packing of the panels that it reads.
#pragma once

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/kernels/microkernels/matvec.h"
#include "cc_consumer/native/kernels/microkernels/results.h"
#include "cc_consumer/native/shared/constants.h"
#include RJ_TRANSPOSE_H

namespace rules_jax::native {
namespace {

// A tile of 6 rows by 2 vectors keeps its sums in 12 vector registers, of the 16 that most
// instruction sets have.
constexpr int kTileRows = 6;
constexpr int64_t kPanelBytes = kVectorsPerPanel * kVectorBytes;
static_assert(kVectorsPerPanel == 2, "the loops below take a panel as two halves");
static_assert(kTileRows * kPanelBytes <= kMaxTileBytes && kVectorBytes <= kAlignment);

struct LaneMultiplier {
  template <typename T>
  static Vector<T> Times(T scalar, Vector<T> vector) {
    return scalar * vector;
  }
};

// For a panel that is not full, or a result whose rows are not dense.
template <typename T>
[[gnu::noinline]] void StoreRagged(const Block& shared, const T* sums, int rows, char* c) {
  typedef T Short __attribute__((vector_size(16)));
  const Block block = shared;  // Which no store can change.
  const int64_t step = 16 / sizeof(T),
                in_steps = block.c_column == sizeof(T) ? block.columns - block.columns % step : 0;
  for (int i = 0; i < rows; ++i, c += block.c_row, sums += kPanelBytes / sizeof(T)) {
    for (int64_t j = 0; j < in_steps; j += step)
      StoreSums<T>(Read<Short>(sums + j), block.accumulate, block.epilogue, j, c + j * sizeof(T));
    for (int64_t j = in_steps; j < block.columns; ++j)
      StoreSums<T>(sums[j], block.accumulate, block.epilogue, j, c + j * block.c_column);
  }
}

template <typename T, int kRows, int kHalves>
[[gnu::always_inline]] inline void StoreTile(const Block& block,
                                             const Vector<T> (&sums)[kRows][kHalves], char* c) {
  constexpr int64_t kLanes = kLanesOf<T>;
  const int64_t c_row = block.c_row;
  if (block.columns == kHalves * kLanes && block.c_column == sizeof(T)) {
    const bool accumulate = block.accumulate;
    const Epilogue epilogue = block.epilogue;
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i, c += c_row) {
#pragma GCC unroll 2
      for (int half = 0; half < kHalves; ++half)
        StoreSums<T>(sums[i][half], accumulate, epilogue, half * kLanes, c + half * kVectorBytes);
    }
    return;
  }
  T spilled[kRows][2 * kLanes];
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    Store<T>(spilled[i], sums[i][0]);
    if constexpr (kHalves == 2) Store<T>(spilled[i] + kLanes, sums[i][1]);
  }
  StoreRagged(block, spilled[0], kRows, c);
}

template <typename T, int kRows, int kHalves>
[[gnu::always_inline]] inline void SetAsideSums(const Block& block,
                                                Vector<T> (&sums)[kRows][kHalves]) {
  auto* earlier = reinterpret_cast<Vector<T>*>(block.earlier_sums);
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kHalves; ++i) {
    earlier[i] = sums[i / kHalves][i % kHalves];
    sums[i / kHalves][i % kHalves] = Vector<T>{};
  }
}

template <typename T, int kRows, int kHalves>
[[gnu::always_inline]] inline void AddEarlierSums(const Block& block,
                                                  Vector<T> (&sums)[kRows][kHalves]) {
  const auto* earlier = reinterpret_cast<const Vector<T>*>(block.earlier_sums);
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kHalves; ++i) sums[i / kHalves][i % kHalves] += earlier[i];
}

// `kRows` rows from `first` on, by one half of a panel or both. Their sums fill the vector
// registers.
template <typename T, typename Multiplier, int kRows, int kHalves>
void Tile(const Block& block, int64_t first, const char* ahead, int64_t ahead_step) {
  Vector<T> sums[kRows][kHalves] = {};
  const char* rows[kRows];
  char* c = block.c + first * block.c_row;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    rows[i] = block.a + block.rows[first + i];
    __builtin_prefetch(c + i * block.c_row, 1);
  }
  const int64_t a_step = block.a_step;
  const auto* b = reinterpret_cast<const Vector<T>*>(block.panel);
  bool has_earlier_sums = false;
  for (const ContiguousRun* run = block.runs; run != block.runs + block.num_runs; ++run) {
    if (std::is_floating_point_v<T> && run->starts_sum) {
      if (has_earlier_sums) AddEarlierSums<T>(block, sums);
      SetAsideSums<T>(block, sums);
      has_earlier_sums = true;
    }
    int64_t at = run->offset;
#pragma GCC unroll 2
    for (const Vector<T>* end = b + 2 * run->length; b != end;
         b += 2, at += a_step, ahead += ahead_step) {
      __builtin_prefetch(ahead, 0, 2);
      const Vector<T> left = b[0], right = b[1];
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const T scalar = Read<T>(rows[i] + at);
        sums[i][0] += Multiplier::Times(scalar, left);
        if constexpr (kHalves == 2) sums[i][1] += Multiplier::Times(scalar, right);
      }
    }
  }
  if (has_earlier_sums) AddEarlierSums<T>(block, sums);
  StoreTile<T>(block, sums, c);
}

// A matvec's one tile would wait for each sum before its next step, so several take turns.
template <typename T, typename Multiplier>
void Matvec(const Block& block) {
  constexpr int kTurns = 4;
  Vector<T> parts[kTurns][2] = {};
  const int64_t a_step = block.a_step;
  const char* a = block.a + block.rows[0] + (block.num_runs ? block.runs->offset : 0);
  const auto* b = reinterpret_cast<const Vector<T>*>(block.panel);
  int64_t left = block.depth;
  for (; left >= kTurns; left -= kTurns) {
#pragma GCC unroll 4
    for (int i = 0; i < kTurns; ++i, a += a_step, b += 2) {
      parts[i][0] += Multiplier::Times(Read<T>(a), b[0]);
      parts[i][1] += Multiplier::Times(Read<T>(a), b[1]);
    }
  }
  Vector<T> sums[1][2] = {{(parts[0][0] + parts[1][0]) + (parts[2][0] + parts[3][0]),
                           (parts[0][1] + parts[1][1]) + (parts[2][1] + parts[3][1])}};
  for (; left; --left, a += a_step, b += 2) {
    sums[0][0] += Multiplier::Times(Read<T>(a), b[0]);
    sums[0][1] += Multiplier::Times(Read<T>(a), b[1]);
  }
  StoreTile<T>(block, sums, block.c);
}

template <typename T, typename Multiplier, int kHalves>
constexpr decltype(&Tile<T, Multiplier, 1, kHalves>) kTiles[kTileRows] = {
    Tile<T, Multiplier, 1, kHalves>, Tile<T, Multiplier, 2, kHalves>,
    Tile<T, Multiplier, 3, kHalves>, Tile<T, Multiplier, 4, kHalves>,
    Tile<T, Multiplier, 5, kHalves>, Tile<T, Multiplier, 6, kHalves>};

template <typename T, typename Multiplier>
void MultiplyPanel(const Block& block) {
  constexpr int64_t kLanes = kLanesOf<T>;
  if (block.is_matvec) return Matvec<T, Multiplier>(block);
  const auto* by_rows =
      block.columns > kLanes ? kTiles<T, Multiplier, 2> : kTiles<T, Multiplier, 1>;
  // Rows are shared out evenly, since a tile of few rows cannot keep the multipliers busy.
  const int tiles = (block.num_rows + kTileRows - 1) / kTileRows;
  const int least = static_cast<int>(block.num_rows) / tiles,
            taller = static_cast<int>(block.num_rows) % tiles;
  // Each tile prefetches its share of the next panel.
  const int ahead_step = (kPanelBytes + tiles - 1) / tiles;
  for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
    const int rows = least + (tile < taller);
    by_rows[rows - 1](block, first, block.next_panel + tile * ahead_step * block.depth, ahead_step);
    first += rows;
  }
}

template <int64_t kWidth>
void PackPanel(const char* b, int64_t row, int64_t column, int64_t depth, int64_t columns,
               char* panel) {
  const bool is_full = columns * kWidth == kPanelBytes;
  int64_t k = 0;
  for (; is_full && column == kWidth && k < depth; ++k) {
    Store<char>(panel + k * kPanelBytes, Load<char>(b + k * row));
    Store<char>(panel + k * kPanelBytes + kVectorBytes, Load<char>(b + k * row + kVectorBytes));
  }
  for (; is_full && kWidth == 4 && row == 4 && k + 4 <= depth; k += 4) {
    for (int64_t j = 0; j < columns; j += 4)
      Transpose4x4(b + j * column + k * 4, column, panel + k * kPanelBytes + j * 4, kPanelBytes);
  }
  memset(panel + k * kPanelBytes, 0, (depth - k) * kPanelBytes);
  for (; k < depth; ++k) {
    for (int64_t j = 0; j < columns; ++j)
      memcpy(panel + k * kPanelBytes + j * kWidth, b + k * row + j * column, kWidth);
  }
}

template <typename T, typename Multiplier = LaneMultiplier>
constexpr GemmMicrokernelOf<T> MakeGemm() {
  GemmMicrokernelOf<T> gemm{{sizeof(T), kPanelBytes, MultiplyPanel<T, Multiplier>,
                             PackPanel<sizeof(T)>, nullptr, nullptr}};
  if constexpr (std::is_floating_point_v<T>) {
    gemm.update_totals = UpdateTotalsOf<T>;
    gemm.multiply_unpacked = MultiplyUnpacked<T>;
  }
  return gemm;
}

}  // namespace
}  // namespace rules_jax::native
