// The microkernels for weights of under 32 bits, which they widen in registers.
#pragma once

#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

enum class Encoding { kSigned, kUnsigned, kBfloat16 };

constexpr int64_t kPanelColumns = kPanelBytes / sizeof(float);

template <Encoding kEncoding, int kBits>
class NarrowPanel {
 public:
  static constexpr int kPerRow = 32 / kBits;
  using Row = Vector<float>[kVectorsPerPanel];

  NarrowPanel(const NarrowPanels& all, int64_t column)
      : all_(all),
        column_(column),
        first_group_(column * (all.k / all.group_size)),
        data_(all.data + column / kPanelColumns * ((all.k + kPerRow - 1) / kPerRow) * kPanelBytes) {
  }

  int64_t columns() const {
    return all_.n - column_ < kPanelColumns ? all_.n - column_ : kPanelColumns;
  }

  const char* RowOf(uint64_t k) const { return data_ + k / kPerRow * kPanelBytes; }

  // The term at `position` in one of a row's vectors.
  [[gnu::always_inline]] static Vector<float> Term(const char* row, int vector, int position) {
    const Vector<uint32_t> on_top = Load<uint32_t>(row + vector * kVectorBytes)
                                    << (32 - kBits * (position + 1));
    if constexpr (kEncoding == Encoding::kBfloat16) return (Vector<float>)(on_top & 0xffff0000);
    const Vector<int32_t> integers = kEncoding == Encoding::kSigned
                                         ? (Vector<int32_t>)on_top >> (32 - kBits)
                                         : (Vector<int32_t>)(on_top >> (32 - kBits));
    return __builtin_convertvector(integers, Vector<float>);
  }

  // The scales or the zero points of a group.
  [[gnu::always_inline]] void ReadGroup(const float* table, int64_t group, float otherwise,
                                        Row& row) const {
#pragma GCC unroll 2
    for (int v = 0; v < kVectorsPerPanel; ++v) {
      const int64_t at = first_group_ + group * kPanelColumns + v * kLanesOf<float>;
      row[v] = table ? Load<float>(table + at) : Splat(otherwise);
    }
  }

 private:
  const NarrowPanels& all_;
  int64_t column_, first_group_;
  const char* data_;
};

template <typename Panel>
void WidenPanel(const NarrowPanels& all, int64_t k, int64_t depth, int64_t column, char* to) {
  const Panel panel(all, column);
  // The same rows of the next tile's panels arrive while this one is multiplied.
  const int64_t ahead = 2 * (Panel(all, kPanelColumns).RowOf(0) - all.data);
  for (int64_t group = k / all.group_size, end = k + depth; k < end; ++group) {
    typename Panel::Row scales, zero_points;
    panel.ReadGroup(all.scales, group, 1, scales);
    panel.ReadGroup(all.zero_points, group, 0, zero_points);
    const auto widen = [&](const char* row, int position) {
#pragma GCC unroll 2
      for (int v = 0; v < kVectorsPerPanel; ++v, to += kVectorBytes)
        Store<float>(to, (Panel::Term(row, v, position) - zero_points[v]) * scales[v]);
    };
    const int64_t next_group = (group + 1) * all.group_size,
                  stop = next_group < end ? next_group : end;
    while (k < stop) {
      const char* row = panel.RowOf(k);
      if (k % Panel::kPerRow || k + Panel::kPerRow > stop) {
        widen(row, k++ % Panel::kPerRow);
        continue;
      }
      __builtin_prefetch(row + ahead, 0, 2);
#pragma GCC unroll 8
      for (int position = 0; position < Panel::kPerRow; ++position) widen(row, position);
      k += Panel::kPerRow;
    }
  }
}

// Sums the products of terms `k` to `end`, which share their zero points. `k` starts a row.
template <typename Panel, bool kHasZeroPoints>
[[gnu::always_inline]] inline void SumRun(const Panel& panel, const float* a, int64_t k,
                                          int64_t end, const typename Panel::Row& zero_points,
                                          typename Panel::Row& sums) {
  constexpr int kTurns = 4, kStep = Panel::kPerRow < kTurns ? kTurns : Panel::kPerRow;
  typename Panel::Row parts[kTurns] = {};
  const auto add = [&](const char* row, int position, float factor, typename Panel::Row& part) {
#pragma GCC unroll 2
    for (int v = 0; v < kVectorsPerPanel; ++v) {
      const Vector<float> term = Panel::Term(row, v, position);
      part[v] += factor * (kHasZeroPoints ? term - zero_points[v] : term);
    }
  };
  for (const char* row = panel.RowOf(k); k + kStep <= end;
       k += kStep, row += kStep / Panel::kPerRow * kPanelBytes) {
#pragma GCC unroll 2
    for (int i = 0; i < kStep / Panel::kPerRow; ++i)
      __builtin_prefetch(row + i * kPanelBytes + 4096);
#pragma GCC unroll 8
    for (int i = 0; i < kStep; ++i)
      add(row + i / Panel::kPerRow * kPanelBytes, i % Panel::kPerRow, a[k + i], parts[i % kTurns]);
  }
  for (; k < end; ++k) add(panel.RowOf(k), k % Panel::kPerRow, a[k], parts[0]);
#pragma GCC unroll 2
  for (int v = 0; v < kVectorsPerPanel; ++v)
    sums[v] = (parts[0][v] + parts[1][v]) + (parts[2][v] + parts[3][v]);
}

// A group's scale multiplies its sum, and not each of its weights.
template <typename Panel, bool kHasZeroPoints>
void MultiplyVectorAs(const NarrowPanels& all, const float* a, int64_t column, float* c) {
  constexpr int64_t kRunLength = 256;
  const Panel panel(all, column);
  typename Panel::Row totals = {}, scales, zero_points, sums;
  for (int64_t group = 0, k = 0; k < all.k; ++group) {
    panel.ReadGroup(all.scales, group, 1, scales);
    panel.ReadGroup(kHasZeroPoints ? all.zero_points : nullptr, group, 0, zero_points);
    for (const int64_t stop = k + all.group_size; k < stop;) {
      const int64_t end = k + kRunLength < stop ? k + kRunLength : stop;
      SumRun<Panel, kHasZeroPoints>(panel, a, k, end, zero_points, sums);
#pragma GCC unroll 2
      for (int v = 0; v < kVectorsPerPanel; ++v) totals[v] += sums[v] * scales[v];
      k = end;
    }
  }
  float results[kPanelColumns];
  for (int v = 0; v < kVectorsPerPanel; ++v) Store<float>(results + v * kLanesOf<float>, totals[v]);
  memcpy(c, results, panel.columns() * sizeof(float));
}

template <Encoding kEncoding, int kBits>
constexpr NarrowMicrokernel MakeNarrow() {
  using Panel = NarrowPanel<kEncoding, kBits>;
  return {WidenPanel<Panel>, [](const NarrowPanels& all, const float* a, int64_t column, float* c) {
            all.zero_points ? MultiplyVectorAs<Panel, true>(all, a, column, c)
                            : MultiplyVectorAs<Panel, false>(all, a, column, c);
          }};
}

}  // namespace
}  // namespace rules_jax::native
