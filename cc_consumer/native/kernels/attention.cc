// Works on transposes, so that each query is a lane. The keys and values are then the left sides of
// the two matmuls, which need no packing, and no step of the softmax goes across a vector.
#include "cc_consumer/native/kernels/attention.h"

#include <string.h>

#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/heads.h"
#include "cc_consumer/native/kernels/parallel_for.h"
#include "cc_consumer/native/kernels/read.h"
#include RJ_TRANSPOSE_H

namespace rules_jax::native {
namespace {

constexpr int64_t kFloat = sizeof(float);

struct Problem : AttentionMicrokernels {
  int64_t floats_per_query() const { return shape.depth + blocks.keys + 3 * shape.value_depth + 6; }
  bool is_narrow() const { return operands.key_type != KeyType::kF32; }

  const AttentionShape& shape;
  const AttentionBlocks& blocks;
  const Epilogue& score_function;
  const KeyMask& mask;
  const AttentionOperands& operands;
};

// One thread's share of the work. It takes a block of queries in groups as wide as a tile.
class Worker : Problem {
 public:
  Worker(const Problem& problem, float* workspace)
      : Problem(problem),
        lanes_(gemm.panel_bytes / kFloat),
        width_(gemm.tile_panels * lanes_),
        scores_(workspace),
        groups_(scores_ + blocks.queries * blocks.keys),
        values_(workspace + blocks.queries * floats_per_query()),
        keys_(values_ + shape.keys * shape.value_depth),
        visible_(shape, mask, score_function, false, scores_, blocks.queries * blocks.keys) {}

  void Attend(int64_t index, Range queries) {
    const Head head(shape, operands, index);
    if (index != head_) keys_of_head_ = visible_.Of(head_ = index);
    const bool is_part = keys_of_head_.end - keys_of_head_.begin < shape.keys;
    AddAll(head, queries, keys_of_head_);
    if (is_part && !AreOthersWeightless(queries)) AddAll(head, queries, {0, shape.keys});
    for (int64_t query = queries.begin; query < queries.end; query += width_)
      Finish(head, GroupAt(queries, query));
  }

 private:
  void AddAll(const Head& head, Range queries, Range all) {
    Copy(head, all);
    for (int64_t query = queries.begin; query < queries.end; query += width_)
      Start(head, GroupAt(queries, query));
    const int64_t block_keys = EvenBlock(all.end - all.begin, blocks.keys);
    for (int64_t key = all.begin; key < all.end; key += block_keys) {
      const Range keys{key, std::min(key + block_keys, all.end)};
      for (int64_t query = queries.begin; query < queries.end; query += width_)
        AddKeys(head, GroupAt(queries, query), keys);
    }
  }

  bool AreOthersWeightless(Range queries) const {
    for (int64_t query = queries.begin; query < queries.end; query += width_) {
      const RunningSoftmax state = GroupAt(queries, query).state;
      const auto outweighs = [&](float score) { return visible_.Outweighs(score); };
      if (!std::all_of(state.maximum, state.maximum + state.queries, outweighs)) return false;
    }
    return true;
  }

  struct Group {
    int64_t first;
    float* packed_queries;
    RunningSoftmax state;
  };

  Group GroupAt(Range queries, int64_t first) const {
    float* next = groups_ + (first - queries.begin) * (floats_per_query() - blocks.keys);
    const auto rows = [&](int64_t count) { return (next += count * width_) - count * width_; };
    const int64_t sums = shape.value_depth + 1;
    return {first,
            rows(shape.depth),
            {width_, std::min(width_, queries.end - first), shape.value_depth, rows(1), rows(1),
             rows(1), rows(sums), rows(sums), rows(sums)}};
  }

  // In place, the rows of the values can be so far apart that they all fall in a few sets of the
  // cache. The keys are copied only to widen them.
  void Copy(const Head& head, Range keys) {
    const bool is_copied = keys.begin == copied_.begin && keys.end == copied_.end;
    if (is_copied && head.key == copied_key_ && head.value == copied_value_) return;
    const int64_t depth = shape.value_depth, step = shape.columns.value,
                  count = keys.end - keys.begin;
    float* const values = values_ + keys.begin * depth;
    if (is_narrow()) {
      const auto widen = [&](const char* from, int64_t row, int64_t length, float* to) {
        attention.widen(operands.key_type, {from + 2 * keys.begin * row, row, count, length}, to);
      };
      widen(head.key, shape.rows.key, shape.depth, keys_ + keys.begin * shape.depth);
      widen(head.value, shape.rows.value, depth, values);
    }
    for (int64_t key = keys.begin; !is_narrow() && key < keys.end; ++key) {
      const float* row = reinterpret_cast<const float*>(head.value) + key * shape.rows.value;
      if (step == 1) memcpy(values_ + key * depth, row, depth * kFloat);
      for (int64_t i = 0; step != 1 && i < depth; ++i) values_[key * depth + i] = row[i * step];
    }
    uint32_t overflows = 0;  // Only the largest exponent carries into the sign.
    for (int64_t i = 0; i < count * depth; ++i)
      overflows |= (Read<uint32_t>(values + i) & 0x7f800000) + 0x800000;
    are_values_finite_ = !(overflows >> 31);
    copied_ = keys, copied_key_ = head.key, copied_value_ = head.value;
  }

  void Start(const Head& head, const Group& group) const {
    const RunningSoftmax& state = group.state;
    for (int64_t query = 0; query < state.queries; query += lanes_) {
      gemm.pack(
          reinterpret_cast<const char*>(head.query + (group.first + query) * shape.rows.query),
          shape.columns.query * kFloat, shape.rows.query * kFloat, shape.depth,
          std::min(lanes_, state.queries - query),
          reinterpret_cast<char*>(group.packed_queries + query * shape.depth));
    }
    std::fill_n(state.maximum, width_, -__builtin_inff());
    memset(state.is_all_masked, 0xff, width_ * kFloat);
    memset(state.totals, 0, (shape.value_depth + 1) * width_ * kFloat);
    memset(state.rounded_off, 0, (shape.value_depth + 1) * width_ * kFloat);
  }

  void AddKeys(const Head& head, const Group& group, Range keys) {
    const int64_t count = keys.end - keys.begin, queries = group.state.queries;
    const Epilogue function{score_function.function, score_function.operands, head_, keys.begin,
                            group.first};
    // The first key alone tells most blocks that are not masked out.
    if (!blocks.can_probe || !Probe(function, 1, queries) || !Probe(function, count, queries)) {
      const char* const all = is_narrow() ? reinterpret_cast<const char*>(keys_) : head.key;
      const int64_t row = (is_narrow() ? shape.depth : shape.rows.key) * kFloat;
      const DenseLeft left{all + keys.begin * row, row, shape.columns.key * kFloat, false};
      Multiply(left, count, shape.depth, group.packed_queries, queries, RunLength(shape.keys),
               scores_, lanes_, count * lanes_);
      ScoreAll(function, count, queries);
    }
    // A weight of zero still gives NaN with a value that is not finite.
    if (!softmax.weigh(group.state, scores_, count, are_values_finite_)) return;
    const DenseLeft left{reinterpret_cast<const char*>(values_ + keys.begin * shape.value_depth),
                         kFloat, shape.value_depth * kFloat, false};
    // In jax.jit, either of the two can be the columns of this matmul.
    const int64_t run_length = RunLength(std::min(shape.value_depth, shape.queries));
    Multiply(left, shape.value_depth, count, scores_, queries, run_length, group.state.block_sums,
             width_, lanes_);
    softmax.accumulate(group.state);
  }

  void ScoreAll(const Epilogue& function, int64_t keys, int64_t queries) {
    for (int64_t query = 0; query < queries; query += lanes_) {
      ApplyEpilogue(MovedBy(function, 0, query), scores_ + query * keys, gemm.panel_bytes, 0, keys,
                    std::min(lanes_, queries - query));
    }
  }

  // Scores NaNs. If none is left, no score depends on its product, and these are the right ones.
  bool Probe(const Epilogue& function, int64_t keys, int64_t queries) {
    const int64_t size = keys * PanelCount(gemm, queries) * lanes_;
    std::fill_n(scores_, size, __builtin_nanf(""));
    ScoreAll(function, keys, queries);
    for (int64_t key = 0; queries % lanes_ && key < keys; ++key) {
      float* row = scores_ + size - (key + 1) * lanes_;
      std::fill(row + queries % lanes_, row + lanes_, 0.0f);
    }
    int32_t has_nan = 0;
    for (int64_t i = 0; i < size; ++i)
      has_nan |= (Read<int32_t>(scores_ + i) & INT32_MAX) > static_cast<int32_t>(kMaskedScore);
    return !has_nan;
  }

  // Takes `rows` of the left side times whole panels. These steps of the result count floats.
  void Multiply(const DenseLeft& left, int64_t rows, int64_t depth, const float* panels,
                int64_t queries, int64_t sum_length, float* result, int64_t row_step,
                int64_t panel_step) const {
    alignas(kAlignment) char earlier_sums[kMaxTileBytes];
    int64_t offsets[kMaxBlockRows];
    ContiguousRun runs[kMaxRuns];
    Block block{};
    block.a = left.data;
    block.rows = offsets;
    block.a_step = left.step;
    CutIntoRuns(left, 0, depth, sum_length, runs, block);
    block.panel = block.next_panel = reinterpret_cast<const char*>(panels);
    block.panel_step = depth * gemm.panel_bytes;
    block.c_row = row_step * kFloat;
    block.c_column = kFloat;
    block.c_panel = panel_step * kFloat;
    block.columns = PanelCount(gemm, queries) * lanes_;
    block.earlier_sums = earlier_sums;
    for (int64_t first = 0; first < rows; first += kMaxBlockRows) {
      block.num_rows = std::min(kMaxBlockRows, rows - first);
      left.Rows(first, block.num_rows, offsets);
      block.c = reinterpret_cast<char*>(result + first * row_step);
      gemm.multiply(block);
    }
  }

  void Finish(const Head& head, const Group& group) const {
    const RunningSoftmax& state = group.state;
    softmax.normalize(state);
    const int64_t row = shape.rows.output, column = shape.columns.output;
    float* output = head.output + group.first * row;
    for (int64_t query = 0; query < state.queries; query += 4) {
      const int64_t count = std::min<int64_t>(4, state.queries - query);
      int64_t i = 0;
      for (; count == 4 && column == 1 && i + 4 <= shape.value_depth; i += 4) {
        Transpose4x4(reinterpret_cast<const char*>(state.totals + i * width_ + query),
                     width_ * kFloat, reinterpret_cast<char*>(output + query * row + i),
                     row * kFloat);
      }
      for (; i < shape.value_depth; ++i) {
        for (int64_t j = query; j < query + count; ++j)
          output[j * row + i * column] = state.totals[i * width_ + j];
      }
    }
  }

  int64_t lanes_, width_;
  float *scores_, *groups_, *values_, *keys_;
  VisibleKeys visible_;
  int64_t head_ = -1;
  Range keys_of_head_{0, 0}, copied_{0, 0};
  const char *copied_key_ = nullptr, *copied_value_ = nullptr;
  bool are_values_finite_ = false;
};

}  // namespace

void Attend(const Threads& threads, const AttentionMicrokernels& microkernels,
            const AttentionShape& shape, const AttentionBlocks& blocks, const Epilogue& scores,
            const KeyMask& mask, const AttentionOperands& operands, void* workspace) {
  const Problem problem{microkernels, shape, blocks, scores, mask, operands};
  const int64_t heads = HeadCount(shape),
                per_head = (shape.queries + blocks.queries - 1) / blocks.queries;
  const double nanoseconds =
      1.0 * heads * shape.queries * shape.keys * (shape.depth + shape.value_depth) / 50;
  ParallelForWithWorkspace(
      threads, heads * per_head, nanoseconds, workspace,
      blocks.queries * problem.floats_per_query() +
          shape.keys * (shape.value_depth + problem.is_narrow() * shape.depth),
      [&](int64_t begin, int64_t end, float* part) {
        Worker worker(problem, part);
        for (int64_t i = begin; i < end; ++i) {
          const int64_t first = i % per_head * blocks.queries;
          worker.Attend(i / per_head, {first, std::min(first + blocks.queries, shape.queries)});
        }
      });
}

}  // namespace rules_jax::native
