// LAPACK's direct routines, in place on batches of column-major matrices, with its conventions.
// They need no library. The unblocked ones are for small matrices, and need no workspace either.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/kernels/element_type.h"
#include "cc_consumer/native/kernels/microkernels.h"
#include "cc_consumer/native/kernels/threads.h"

namespace rules_jax::native {

void Potrf(Type type, int64_t batch, int64_t n, bool lower, void* a, int32_t* info);
void Getrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, int32_t* pivots, int32_t* info);
struct TrsmOptions {
  bool left, lower, transpose, conjugate, unit_diagonal;
};
void Trsm(Type type, int64_t batch, int64_t m, int64_t n, TrsmOptions options, const void* a,
          void* b);
void Gtsv(Type type, int64_t batch, int64_t n, int64_t columns, void* lower, void* diagonal,
          void* upper, void* b, int32_t* info);
void Geqrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, void* tau);
void Orgqr(Type type, int64_t batch, int64_t m, int64_t n, int64_t k, void* a, const void* tau);
// Columns whose entry in `pivots` starts nonzero are moved to the front, and stay there.
void Geqp3(Type type, int64_t batch, int64_t m, int64_t n, void* a, int32_t* pivots, void* tau);
struct OrmqrOptions {
  bool left, adjoint;
};
// Multiplies `c`, which is m by n, by the Q of the first k reflectors in `a`.
void Ormqr(Type type, int64_t batch, int64_t m, int64_t n, int64_t k, OrmqrOptions options,
           int64_t a_columns, const void* a, const void* tau, void* c);

// The blocked routines leave nearly all their work to matmuls. `gemm` is that of the real type.
struct Multiplier {
  Threads threads;
  const GemmMicrokernel& gemm;
};

// It also overwrites parts of the other triangle.
void BlockedPotrf(const Multiplier& by, Type type, int64_t batch, int64_t n, bool lower, void* a,
                  int32_t* info);
void BlockedGetrf(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n, void* a,
                  int32_t* pivots, int32_t* info);
void BlockedTrsm(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n,
                 TrsmOptions options, const void* a, void* b);
// These take `block` reflectors at a time. `work` holds block * (m + 3 * n + block) elements.
void BlockedGeqrf(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n, void* a,
                  void* tau, int64_t block, void* work);
void BlockedOrgqr(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n, int64_t k,
                  void* a, const void* tau, int64_t block, void* work);

}  // namespace rules_jax::native
