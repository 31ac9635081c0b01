// The GEMM microkernel, with its tile sizes, and the packing of the panels that it reads.
#pragma once

#include <type_traits>
#include <utility>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/kernels/microkernels/matvec.h"
#include "cc_consumer/native/kernels/microkernels/results.h"
#include "cc_consumer/native/kernels/microkernels/substitute.h"
#include "cc_consumer/native/shared/constants.h"
#include RJ_TRANSPOSE_H

namespace rules_jax::native {
namespace {

// A tile of 6 rows by 2 vectors keeps its sums in 12 vector registers, of the 16 that most
// instruction sets have. With the 32 registers of AVX-512, a 32-bit tile is 4 vectors wide.
constexpr int kTileRows = 6;
template <typename T>
constexpr int kTileVectors = kVectorBytes == 64 && sizeof(T) == 4 ? 4 : 2;
static_assert(kTileRows * kTileVectors<float> * kVectorBytes <= kMaxTileBytes);
static_assert(kVectorBytes <= kAlignment);

// A multiplier may take an element of the right side in parts, each with a scalar of the left side.
struct LaneMultiplier {
  static constexpr int kParts = 1, kRows = kTileRows;
  template <typename Terms>
  static Terms Part(Terms terms, int) {
    return terms;
  }
  template <typename T>
  static void AddProduct(Vector<T>& sums, T scalar, Vector<T> terms) {
    sums += scalar * terms;
  }
};

// Of the vector at `index` in one row of several panels.
constexpr int64_t OffsetOfVector(int index, int64_t panel_step) {
  return index / kVectorsPerPanel * panel_step + index % kVectorsPerPanel * kVectorBytes;
}

// For one vector of each row, if it is not full or the rows of the result are not dense.
template <typename T>
[[gnu::noinline]] void StoreRagged(const Block& shared, const T* sums, int rows, int64_t columns,
                                   char* c) {
  typedef T Short __attribute__((vector_size(16)));
  const Block block = shared;  // Which no store can change.
  const int64_t step = 16 / sizeof(T),
                in_steps = block.c_column == sizeof(T) ? columns - columns % step : 0;
  for (int i = 0; i < rows; ++i, c += block.c_row, sums += kLanesOf<T>) {
    for (int64_t j = 0; j < in_steps; j += step)
      StoreSums(Read<Short>(sums + j), block.accumulate, block.subtract, c + j * sizeof(T));
    for (int64_t j = in_steps; j < columns; ++j)
      StoreSums(sums[j], block.accumulate, block.subtract, c + j * block.c_column);
  }
}

template <typename T, int kRows, int kVectors>
[[gnu::always_inline]] inline void StoreTile(const Block& block,
                                             const Vector<T> (&sums)[kRows][kVectors], char* c) {
  constexpr int64_t kLanes = kLanesOf<T>;
  const int64_t c_row = block.c_row, c_panel = block.c_panel, columns = block.columns;
  const bool accumulate = block.accumulate, subtract = block.subtract;
  const int whole = block.c_column == sizeof(T) ? columns / kLanes : 0;
  T spilled[kVectors][kRows * kLanes];
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    if (v < whole) {
      char* to = c + OffsetOfVector(v, c_panel);
      if (accumulate) {
#pragma GCC unroll 6
        for (int i = 0; i < kRows; ++i) StoreSums(sums[i][v], true, subtract, to + i * c_row);
      } else {
#pragma GCC unroll 6
        for (int i = 0; i < kRows; ++i) Store<T>(to + i * c_row, sums[i][v]);
      }
      continue;
    }
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) Store<T>(spilled[v] + i * kLanes, sums[i][v]);
  }
  for (int v = whole; v < kVectors; ++v) {
    StoreRagged(block, spilled[v], kRows, v + 1 < kVectors ? kLanes : columns - v * kLanes,
                c + v * kLanes * block.c_column);
  }
}

template <typename T, int kRows, int kVectors>
[[gnu::always_inline]] inline void SetAsideSums(const Block& block,
                                                Vector<T> (&sums)[kRows][kVectors]) {
  auto* earlier = reinterpret_cast<Vector<T>*>(block.earlier_sums);
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    earlier[i] = sums[i / kVectors][i % kVectors];
    sums[i / kVectors][i % kVectors] = Vector<T>{};
  }
}

template <typename T, int kRows, int kVectors>
[[gnu::always_inline]] inline void AddEarlierSums(const Block& block,
                                                  Vector<T> (&sums)[kRows][kVectors]) {
  const auto* earlier = reinterpret_cast<const Vector<T>*>(block.earlier_sums);
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] += earlier[i];
}

// `kRows` rows from `first` on, by `kVectors` vectors. Their sums fill the vector registers.
template <typename T, typename Multiplier, int kRows, int kVectors>
void Tile(const Block& block, int64_t first, const char* ahead, int64_t ahead_step) {
  Vector<T> sums[kRows][kVectors] = {};
  const char* rows[kRows];
  char* c = block.c + first * block.c_row;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    rows[i] = block.a + block.rows[first + i];
#pragma GCC unroll 4
    for (int at = 0; at < kVectors * kVectorBytes; at += 64)
      __builtin_prefetch(c + i * block.c_row + at, 1);
  }
  const int64_t a_step = block.a_step, panel_step = block.panel_step;
  const char* b = block.panel;
  bool has_earlier_sums = false;
  for (const ContiguousRun* run = block.runs; run != block.runs + block.num_runs; ++run) {
    if (std::is_floating_point_v<T> && run->starts_sum) {
      if (has_earlier_sums) AddEarlierSums<T>(block, sums);
      SetAsideSums<T>(block, sums);
      has_earlier_sums = true;
    }
    int64_t at = run->offset;
#pragma GCC unroll 2
    for (const char* end = b + run->length * kPanelBytes; b != end;
         b += kPanelBytes, at += a_step, ahead += ahead_step) {
      __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 2
      for (int part = 0; part < Multiplier::kParts; ++part) {
        Vector<T> terms[kVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
          terms[v] = Multiplier::Part(Load<T>(b + OffsetOfVector(v, panel_step)), part);
#pragma GCC unroll 6
        for (int i = 0; i < kRows; ++i) {
          const T scalar = Read<T>(rows[i] + at + part * sizeof(T));
#pragma GCC unroll 4
          for (int v = 0; v < kVectors; ++v) Multiplier::AddProduct(sums[i][v], scalar, terms[v]);
        }
      }
    }
  }
  if (has_earlier_sums) AddEarlierSums<T>(block, sums);
  StoreTile<T>(block, sums, c);
}

template <typename T, typename Multiplier>
[[gnu::always_inline]] inline void AddTerm(Vector<T>& sums, const char* a, const char* b) {
#pragma GCC unroll 2
  for (int part = 0; part < Multiplier::kParts; ++part)
    Multiplier::AddProduct(sums, Read<T>(a + part * sizeof(T)), Multiplier::Part(Load<T>(b), part));
}

// A matvec's one tile would wait for each sum before its next step, so several take turns.
template <typename T, typename Multiplier, int kVectors>
void Matvec(const Block& block) {
  constexpr int kTurns = 4, kBytesAhead = 4096 / kVectors;
  Vector<T> parts[kTurns][kVectors] = {};
  const int64_t a_step = block.a_step, panel_step = block.panel_step;
  const char* a = block.a + block.rows[0] + (block.num_runs ? block.runs->offset : 0);
  const char* b = block.panel;
  const bool is_large = block.is_large;
  int64_t left = block.depth;
  for (; left >= kTurns; left -= kTurns) {
#pragma GCC unroll 4
    for (int i = 0; i < kTurns; ++i, a += a_step, b += kPanelBytes) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const char* terms = b + OffsetOfVector(v, panel_step);
        // Not into the first-level cache, which on Zen 4 is slower than no prefetch at all.
        if (is_large && v % kVectorsPerPanel == 0) __builtin_prefetch(terms + kBytesAhead, 0, 1);
        AddTerm<T, Multiplier>(parts[i][v], a, terms);
      }
    }
  }
  Vector<T> sums[1][kVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v)
    sums[0][v] = (parts[0][v] + parts[1][v]) + (parts[2][v] + parts[3][v]);
  for (; left; --left, a += a_step, b += kPanelBytes) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v)
      AddTerm<T, Multiplier>(sums[0][v], a, b + OffsetOfVector(v, panel_step));
  }
  StoreTile<T>(block, sums, block.c);
}

struct Tiles {
  void (*tiles[kTileRows])(const Block&, int64_t, const char*, int64_t);
};

template <typename T, typename Multiplier, int kVectors, int... kIndices>
constexpr Tiles TilesByRows(std::integer_sequence<int, kIndices...>) {
  return {{Tile<T, Multiplier, kIndices + 1, kVectors>...}};
}

template <typename T, typename Multiplier, int kVectors = kTileVectors<T>>
void MultiplyPanels(const Block& block) {
  if constexpr (kVectors > 1) {
    if (block.columns <= (kVectors - 1) * kLanesOf<T>)
      return MultiplyPanels<T, Multiplier, kVectors - 1>(block);
  }
  if (block.is_matvec) {
    Matvec<T, Multiplier, kVectors>(block);
    return ApplyEpilogue(block.epilogue, block.c, block.c_row, 0, 1, block.columns);
  }
  static constexpr auto kByRows =
      TilesByRows<T, Multiplier, kVectors>(std::make_integer_sequence<int, Multiplier::kRows>());
  // Rows are shared out evenly, since a tile of few rows cannot keep the multipliers busy.
  const int tiles = (block.num_rows + Multiplier::kRows - 1) / Multiplier::kRows;
  const int least = static_cast<int>(block.num_rows) / tiles,
            taller = static_cast<int>(block.num_rows) % tiles;
  // Each tile prefetches its share of one of the next panels.
  constexpr int kPanels = kTileVectors<T> / kVectorsPerPanel;
  const int sharing = tiles < kPanels ? 1 : tiles / kPanels,
            ahead_step = (kPanelBytes + sharing - 1) / sharing;
  for (int64_t tile = 0, first = 0, finished = 0; tile < tiles; ++tile) {
    const int rows = least + (tile < taller);
    const char* ahead = block.next_panel + tile % kPanels * block.panel_step +
                        tile / kPanels * ahead_step * block.depth;
    kByRows.tiles[rows - 1](block, first, ahead, ahead_step);
    first += rows;
    // A call of the epilogue has to be worth its cost, and so takes a few narrow tiles together.
    if ((first - finished) * kVectors < 40 && tile + 1 < tiles) continue;
    ApplyEpilogue(block.epilogue, block.c + finished * block.c_row, block.c_row, finished,
                  first - finished, block.columns);
    finished = first;
  }
}

template <int64_t kWidth>
void PackPanel(const char* b, int64_t row, int64_t column, int64_t depth, int64_t columns,
               char* panel) {
  const bool is_full = columns * kWidth == kPanelBytes;
  int64_t k = 0;
  for (; is_full && column == kWidth && k < depth; ++k) {
#pragma GCC unroll 2
    for (int64_t at = 0; at < kPanelBytes; at += kVectorBytes)
      Store<char>(panel + k * kPanelBytes + at, Load<char>(b + k * row + at));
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
  GemmMicrokernelOf<T> gemm{{sizeof(T), kPanelBytes, kTileVectors<T> / kVectorsPerPanel,
                             MultiplyPanels<T, Multiplier>, PackPanel<sizeof(T)>, nullptr, nullptr,
                             nullptr}};
  if constexpr (std::is_floating_point_v<T>) {
    gemm.update_totals = UpdateTotalsOf<T>;
    gemm.multiply_unpacked = MultiplyUnpacked<T>;
    gemm.substitute = Substitute<T>;
  }
  return gemm;
}

}  // namespace
}  // namespace rules_jax::native
