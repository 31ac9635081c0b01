#pragma once

#include "cc_consumer/native/kernels/element_type.h"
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

// How much of the left side is multiplied at a time. With `is_packed`, the right side is already in
// panels kVectorsPerPanel wide: [batch, n / width rounded up, k, width].
struct Tiling {
  int64_t rows, depth;
  bool is_packed;
};

// `totals` is null or as large as the result. It keeps long sums of f32 and f64 accurate.
void Matmul(const Threads& threads, const GemmMicrokernel& gemm, const MatmulShape& shape,
            const Tiling& tiling, const Epilogue& epilogue, const void* a, const void* b, void* c,
            void* totals);

// Writes the right side of `shape` as the panels that `Tiling::is_packed` asks for.
void PackPanels(const GemmMicrokernel& gemm, const MatmulShape& shape, const void* b, void* panels);

// For kC64 and kC128, in plain loops on the calling thread.
void ComplexMatmul(Type type, const MatmulShape& shape, const void* a, const void* b, void* c);

// Makes an operand of kGemmS16Pairs from a [rows, columns] matrix of bytes. It pairs neighbours in
// a row or in a column.
void WidenToPairs(const WidenMicrokernel& microkernel, bool along_rows, int64_t rows,
                  int64_t columns, const void* from, void* to);

}  // namespace rules_jax::native
