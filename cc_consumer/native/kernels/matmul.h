#pragma once

#include "cc_consumer/native/kernels/microkernels.h"
#include "cc_consumer/native/kernels/threads.h"

namespace rules_jax::native {

struct Strides {
  int64_t batch, row, column;
};

// [m, k] times [k, n], `batch` times.
struct MatmulShape {
  int64_t batch, m, n, k;
  Strides a, b, c;
};

// How much of the left side is multiplied at a time, and how the right side is stored. With
// `is_packed`, it is already in panels: [batch, n / width rounded up, k, width].
struct Tiling {
  int64_t rows, depth;
  bool is_packed;
  // For weights of under 32 bits, which take the place of the right side. There is one batch.
  const NarrowMicrokernel* narrow = nullptr;
  const NarrowPanels* narrow_panels = nullptr;
};

// `totals` is null or as large as the result. It keeps long sums of f32 and f64 accurate. With
// `subtract`, the product is taken from what `c` holds.
void Matmul(const Threads& threads, const GemmMicrokernel& gemm, const MatmulShape& shape,
            const Tiling& tiling, const Epilogue& epilogue, const void* a, const void* b, void* c,
            void* totals, bool subtract = false);

// Writes the right side of `shape` as the panels that `Tiling::is_packed` asks for.
void PackPanels(const GemmMicrokernel& gemm, const MatmulShape& shape, const void* b, void* panels);

// The same for NarrowPanels of `lanes` columns. An element of `b` has `source_bits`, of which the
// lowest `bits` are kept.
void PackNarrowPanels(int source_bits, int bits, int64_t lanes, const MatmulShape& shape,
                      const void* b, void* panels);

// Copies those rows of a table, each index being in range. With `panel_columns`, the table is in
// NarrowPanels of that many columns, and has a column for each of its rows.
void LookUpRows(const void* table, int64_t row_bytes, int64_t panel_columns, const int32_t* indices,
                int64_t count, void* rows);

struct ComplexOptions {
  bool conjugate_a, conjugate_b, subtract;
};

// `gemm` is that of the real type. `totals` is as in Matmul.
void ComplexMatmul(const Threads& threads, const GemmMicrokernel& gemm, const MatmulShape& shape,
                   ComplexOptions options, const void* a, const void* b, void* c, void* totals);

// Makes the right side of Int8Matmul from a [rows, columns] matrix of bytes. It groups neighbours
// in a row or in a column.
void GroupIntoQuads(bool is_signed, bool along_rows, int64_t rows, int64_t columns,
                    const void* from, void* to);

// `a` has rows of `terms` bytes, and `shape` counts quads along k. For each row, `workspace` holds
// 4 bytes, and 8 more for each quad.
void Int8Matmul(const Threads& threads, const Int8Microkernel& microkernel, bool has_vnni,
                const MatmulShape& shape, const Tiling& tiling, int64_t terms, bool b_is_signed,
                const Epilogue& epilogue, const void* a, const void* b, void* c, void* workspace);

}  // namespace rules_jax::native
