#include "cc_consumer/native/kernels/heads.h"
#include "cc_consumer/native/kernels/matmul.h"
#include "cc_consumer/native/kernels/parallel_for.h"
#include "cc_consumer/native/kernels/read.h"

namespace rules_jax::native {
namespace {

void ScoresToWeights(const SoftmaxMicrokernel& softmax, float* scores, int64_t keys) {
  uint32_t has_key = 0;
  for (int64_t key = 0; key < keys; ++key) {
    const bool is_masked = Read<uint32_t>(scores + key) == kMaskedScore;
    has_key |= !is_masked;
    scores[key] = is_masked ? -__builtin_inff() : scores[key];
  }
  has_key ? softmax.softmax(scores, scores, keys) : std::fill(scores, scores + keys, 0.0f);
}

}  // namespace

void AttendByRows(const Threads& threads, const GemmMicrokernel& gemm,
                  const SoftmaxMicrokernel& softmax, const AttentionShape& shape,
                  const Epilogue& scores, const AttentionOperands& operands, void* workspace) {
  constexpr Threads kAlone{nullptr, 1};
  constexpr Tiling kTiling{1, 256, false};
  const AttentionStrides &rows = shape.rows, &columns = shape.columns;
  const MatmulShape by_keys{
      1, 1, shape.keys, shape.depth, {0, 0, columns.query}, {0, columns.key, rows.key}, {0, 0, 1}};
  const MatmulShape by_values{1,
                              1,
                              shape.value_depth,
                              shape.keys,
                              {0, 0, 1},
                              {0, rows.value, columns.value},
                              {0, 0, columns.output}};
  const int64_t count = HeadCount(shape) * shape.queries;
  ParallelForWithWorkspace(
      threads, count, count * shape.keys * (shape.depth + shape.value_depth) / 12.0, workspace,
      shape.keys, [&](int64_t begin, int64_t end, float* weights) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t query = i % shape.queries;
          const Head head(shape, operands, i / shape.queries);
          const Epilogue of_row{scores.function, scores.operands, i / shape.queries, query, 0};
          Matmul(kAlone, gemm, by_keys, kTiling, of_row, head.query + query * rows.query, head.key,
                 weights, nullptr);
          ScoresToWeights(softmax, weights, shape.keys);
          Matmul(kAlone, gemm, by_values, kTiling, {}, weights, head.value,
                 head.output + query * rows.output, nullptr);
        }
      });
}

}  // namespace rules_jax::native
