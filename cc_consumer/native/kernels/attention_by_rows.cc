#include "cc_consumer/native/kernels/heads.h"
#include "cc_consumer/native/kernels/matmul.h"
#include "cc_consumer/native/kernels/parallel_for.h"
#include "cc_consumer/native/kernels/read.h"

namespace rules_jax::native {
namespace {

struct Problem : AttentionMicrokernels {
  const AttentionShape& shape;
  bool shares_blocks;
  const Epilogue& score_function;
  const KeyMask& mask;
  const AttentionOperands& operands;
};

// One thread's share of the heads.
class Worker : Problem {
 public:
  Worker(const Problem& problem, float* workspace)
      : Problem(problem),
        scores_(workspace),
        queries_(scores_ + shape.queries * shape.keys),
        totals_(queries_ + shape.queries * shape.depth),
        widened_(totals_ + 2 * shape.queries * shape.value_depth),
        visible_(shape, mask, score_function, true, scores_, shape.queries * shape.keys) {}

  void Attend(int64_t index) {
    const Head head(shape, operands, index);
    Range keys = visible_.Of(index);
    Score(head, index, keys);
    if (Count(keys) < shape.keys && !AreOthersWeightless(Count(keys)))
      Score(head, index, keys = {0, shape.keys});
    for (int64_t query = 0; query < shape.queries; ++query)
      ToWeights(scores_ + query * Count(keys), Count(keys));
    Mix(head, keys);
  }

 private:
  static constexpr Threads kAlone{nullptr, 1};
  static constexpr Tiling kTiling{1, 256, false};

  static int64_t Count(Range keys) { return keys.end - keys.begin; }

  // Leaves a row of scores for each query.
  void Score(const Head& head, int64_t index, Range keys) {
    const AttentionStrides &rows = shape.rows, &columns = shape.columns;
    const int64_t count = Count(keys);
    const char* const first = head.key + keys.begin * rows.key * WidthOf(operands.key_type);
    for (int64_t query = 0; query < shape.queries; ++query) {
      float* const dense = queries_ + query * shape.depth;
      for (int64_t i = 0; i < shape.depth; ++i)
        dense[i] = head.query[query * rows.query + i * columns.query];
      if (shares_blocks) continue;
      const MatmulShape sizes{
          1, 1, count, shape.depth, {0, 0, 1}, {0, columns.key, rows.key}, {0, 0, 1}};
      Matmul(kAlone, gemm, sizes, kTiling, {}, dense, first, scores_ + query * count, nullptr);
    }
    if (shares_blocks) {
      ForEachBlock(
          {first, rows.key, count, shape.depth}, [&](auto& block, int64_t key, int64_t query) {
            attention.score(queries_ + query * shape.depth, block, scores_ + query * count + key);
          });
    }
    ApplyEpilogue({score_function.function, score_function.operands, index, 0, keys.begin}, scores_,
                  count * sizeof(float), 0, shape.queries, count);
  }

  bool AreOthersWeightless(int64_t count) const {
    for (const float* row = scores_; row < scores_ + shape.queries * count; row += count) {
      if (std::none_of(row, row + count, [&](float score) { return visible_.Outweighs(score); }))
        return false;
    }
    return true;
  }

  void ToWeights(float* scores, int64_t keys) const {
    uint32_t has_key = 0;
    for (int64_t key = 0; key < keys; ++key) {
      const bool is_masked = Read<uint32_t>(scores + key) == kMaskedScore;
      has_key |= !is_masked;
      scores[key] = is_masked ? -__builtin_inff() : scores[key];
    }
    has_key ? softmax.softmax(scores, scores, keys) : std::fill(scores, scores + keys, 0.0f);
  }

  void Mix(const Head& head, Range keys) {
    const AttentionStrides &rows = shape.rows, &columns = shape.columns;
    const int64_t count = Count(keys), depth = shape.value_depth;
    const char* const first = head.value + keys.begin * rows.value * WidthOf(operands.key_type);
    if (shares_blocks) {
      std::fill_n(totals_, 2 * shape.queries * depth, 0.0f);
      ForEachBlock({first, rows.value, count, depth}, [&](auto& block, int64_t key, int64_t query) {
        float* const totals = totals_ + 2 * query * depth;
        attention.mix(scores_ + query * count + key, block, totals, totals + depth);
      });
    }
    const MatmulShape sizes{1,        1, depth, count, {0, 0, 1}, {0, rows.value, columns.value},
                            {0, 0, 1}};
    for (int64_t query = 0; query < shape.queries; ++query) {
      float* const totals = totals_ + 2 * query * depth;
      if (!shares_blocks)
        Matmul(kAlone, gemm, sizes, kTiling, {}, scores_ + query * count, first, totals, nullptr);
      for (int64_t i = 0; i < depth; ++i)
        head.output[query * rows.output + i * columns.output] = totals[i];
    }
  }

  // Calls function(block, its first key, query) on blocks of f32 rows.
  template <typename Function>
  void ForEachBlock(const FeatureRows& all, const Function& function) {
    constexpr int64_t kCacheLine = 64;
    const int64_t width = WidthOf(operands.key_type), row_bytes = all.step * width,
                  share = (kSharedKeys + shape.queries - 1) / shape.queries;
    const char* const data = static_cast<const char*>(all.data);
    for (int64_t key = 0; key < all.count; key += kSharedKeys) {
      FeatureRows block{data + key * row_bytes, all.step, std::min(kSharedKeys, all.count - key),
                        all.depth};
      if (operands.key_type != KeyType::kF32) {
        attention.widen(operands.key_type, block, widened_);
        block = {widened_, all.depth, block.count, all.depth};
      }
      for (int64_t query = 0, next = key + kSharedKeys; query < shape.queries; ++query) {
        // The processor does not foresee rows that lie between those of other heads.
        for (const int64_t end = std::min(next + share, all.count); next < end; ++next) {
          for (int64_t at = 0; at < all.depth * width; at += kCacheLine)
            __builtin_prefetch(data + next * row_bytes + at);
        }
        function(block, key, query);
      }
    }
  }

  float *scores_, *queries_, *totals_, *widened_;
  VisibleKeys visible_;
};

}  // namespace

void AttendByRows(const Threads& threads, const AttentionMicrokernels& microkernels,
                  const AttentionShape& shape, bool shares_blocks, const Epilogue& scores,
                  const KeyMask& mask, const AttentionOperands& operands, void* workspace) {
  const Problem problem{microkernels, shape, shares_blocks, scores, mask, operands};
  const int64_t heads = HeadCount(shape),
                floats = shape.queries * (shape.keys + shape.depth + 2 * shape.value_depth) +
                         kSharedKeys * std::max(shape.depth, shape.value_depth);
  const double nanoseconds =
      1.0 * heads * shape.queries * shape.keys * (shape.depth + shape.value_depth) / 12;
  ParallelForWithWorkspace(threads, heads, nanoseconds, workspace, floats,
                           [&](int64_t begin, int64_t end, float* part) {
                             Worker worker(problem, part);
                             for (int64_t head = begin; head < end; ++head) worker.Attend(head);
                           });
}

}  // namespace rules_jax::native
