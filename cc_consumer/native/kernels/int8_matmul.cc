#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {
namespace {

constexpr int64_t kLeastRowsToWiden = 24;

void OneAfterTheOther(const void* const* epilogues, void* tile, size_t row_bytes, size_t,
                      size_t row, size_t column, size_t rows, size_t columns) {
  for (int i = 0; i < 2; ++i) {
    const Epilogue each = MovedBy(*static_cast<const Epilogue*>(epilogues[i]), 0, column);
    ApplyEpilogue(each, tile, row_bytes, row, rows, columns);
  }
}

}  // namespace

void Int8Matmul(const Threads& threads, const Int8Microkernel& microkernel, bool has_vnni,
                const MatmulShape& shape, const Tiling& tiling, int64_t terms, bool b_is_signed,
                const Epilogue& epilogue, const void* a, const void* b, void* c, void* workspace) {
  const Int8Microkernel& chosen =
      has_vnni && microkernel.with_vnni ? *microkernel.with_vnni : microkernel;
  MatmulShape in_words = shape;
  in_words.a = {0, shape.k * chosen.left_words, chosen.left_words};
  auto* const words = static_cast<uint32_t*>(workspace);
  uint32_t* const row_sums = words + shape.m * in_words.a.row;
  for (int64_t i = 0; i < shape.m; ++i) {
    row_sums[i] = chosen.prepare_row(static_cast<const char*>(a) + i * terms, terms,
                                     words + i * in_words.a.row);
  }
  const void* const sums[] = {row_sums};
  const Epilogue correction{b_is_signed ? chosen.remove_offset : nullptr, sums};
  const void* const both[] = {&correction, &epilogue};
  const GemmMicrokernel* gemm = &chosen.gemm;
  const NarrowPanels quads{static_cast<const char*>(b), shape.k, shape.n, nullptr, nullptr, 0};
  Tiling blocks = tiling;
  if (chosen.widened && tiling.is_packed && shape.m >= kLeastRowsToWiden * threads.count) {
    gemm = &chosen.widened->gemm;
    blocks.narrow = &chosen.widened->narrow, blocks.narrow_panels = &quads;
    in_words.k *= 2, in_words.a.column = 1;
  }
  Matmul(threads, *gemm, in_words, blocks, {OneAfterTheOther, both}, words, b, c, nullptr);
}

}  // namespace rules_jax::native
