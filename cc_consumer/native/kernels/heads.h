// What the two kernels of attention share.
#pragma once

#include <algorithm>

#include "cc_consumer/native/kernels/attention.h"
#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/read.h"

namespace rules_jax::native {

inline int64_t HeadCount(const AttentionShape& shape) {
  int64_t count = 1;
  for (const HeadAxis& axis : shape.heads) count *= axis.size;
  return count;
}

inline int64_t WidthOf(KeyType type) { return type == KeyType::kF32 ? 4 : 2; }

struct Head {
  Head(const AttentionShape& shape, const AttentionOperands& all, int64_t index)
      : query(static_cast<const float*>(all.query)),
        key(static_cast<const char*>(all.key)),
        value(static_cast<const char*>(all.value)),
        output(static_cast<float*>(all.output)) {
    for (int axis = 4; axis--; index /= shape.heads[axis].size) {
      const int64_t position = index % shape.heads[axis].size;
      const AttentionStrides& strides = shape.heads[axis].strides;
      query += position * strides.query;
      key += position * strides.key * WidthOf(all.key_type);
      value += position * strides.value * WidthOf(all.key_type);
      output += position * strides.output;
    }
  }

  const float* query;
  const char *key, *value;
  float* output;
};

// Finds the run of keys outside which a mask hides every key from every query of a head.
class VisibleKeys {
 public:
  // `tile` has room for that many floats.
  VisibleKeys(const AttentionShape& shape, const KeyMask& mask, const Epilogue& scores,
              bool keys_are_columns, float* tile, int64_t room)
      : shape_(shape),
        mask_(mask),
        operands_(scores.operands),
        keys_are_columns_(keys_are_columns),
        tile_(tile),
        room_(std::min(room, kMostAtOnce)) {}

  // All the keys if there is no mask, or if it hides all.
  Range Of(int64_t head) {
    if (!mask_.visible) return {0, shape_.keys};
    if (known_.end && !mask_.varies_by_head) return known_;
    const int64_t end = Edge(head, /*from_end=*/true);
    return known_ = end ? Range{Edge(head, /*from_end=*/false), end} : Range{0, shape_.keys};
  }

  // Whether the hidden keys have no weight beside a key of that score.
  bool Outweighs(float score) const { return score - kNoWeight > mask_.hidden_score; }

 private:
  static constexpr int64_t kMostAtOnce = 256;
  // The exponential of its negative is zero.
  static constexpr float kNoWeight = 104;

  // The first visible key, or the one after the last, which is 0 if there is none.
  int64_t Edge(int64_t head, bool from_end) const {
    const int64_t all_queries = mask_.varies_by_query ? shape_.queries : 1,
                  queries = std::min({all_queries, room_, int64_t{32}}),
                  most_keys = room_ / queries;
    for (int64_t done = 0; done < shape_.keys; done += most_keys) {
      const int64_t keys = std::min(most_keys, shape_.keys - done),
                    first = from_end ? shape_.keys - done - keys : done;
      int64_t hidden = keys;  // Of these, at the edge.
      for (int64_t query = 0; hidden && query < all_queries; query += queries) {
        const Range rows{query, std::min(query + queries, all_queries)};
        hidden = std::min(hidden, HiddenAtEdge(head, rows, {first, first + keys}, from_end));
      }
      if (hidden < keys) return from_end ? first + keys - hidden : first + hidden;
    }
    return 0;
  }

  int64_t HiddenAtEdge(int64_t head, Range queries, Range keys, bool from_end) const {
    const Range rows = keys_are_columns_ ? queries : keys,
                columns = keys_are_columns_ ? keys : queries;
    const int64_t height = rows.end - rows.begin, width = columns.end - columns.begin,
                  count = keys.end - keys.begin;
    ApplyEpilogue({mask_.visible, operands_, head, rows.begin, columns.begin}, tile_,
                  width * sizeof(float), 0, height, width);
    if (!IsAnySet(tile_, height * width)) return count;
    int64_t hidden = count;
    for (int64_t query = 0; query < queries.end - queries.begin; ++query) {
      const auto is_hidden = [&](int64_t i) {
        const int64_t key = from_end ? count - 1 - i : i;
        return !tile_[keys_are_columns_ ? query * width + key : key * width + query];
      };
      int64_t i = 0;
      // Whole runs are passed over at the speed of vectors.
      while (keys_are_columns_ && i + kRun <= hidden &&
             !IsAnySet(tile_ + query * width + (from_end ? count - i - kRun : i), kRun))
        i += kRun;
      while (i < hidden && is_hidden(i)) ++i;
      hidden = i;
    }
    return hidden;
  }

  static constexpr int64_t kRun = 32;

  static bool IsAnySet(const float* values, int64_t count) {
    uint32_t any[kRun] = {};
    int64_t i = 0;
    for (; i + kRun <= count; i += kRun) {
#pragma GCC unroll 32
      for (int j = 0; j < kRun; ++j) any[j] |= Read<uint32_t>(values + i + j);
    }
    uint32_t all = 0;
    for (; i < count; ++i) all |= Read<uint32_t>(values + i);
    for (uint32_t each : any) all |= each;
    return all;
  }

  const AttentionShape& shape_;
  const KeyMask& mask_;
  const void* const* operands_;
  bool keys_are_columns_;
  float* tile_;
  int64_t room_;
  Range known_{0, 0};
};

}  // namespace rules_jax::native
