// Eigenvalues and singular values, for targets without OpenBLAS, on batches of column-major
// matrices. They compute in 64 bits, and follow LAPACK's conventions so that vectors usually get
// its signs. `info` is nonzero for a matrix that is not finite or does not converge.
//
// An element of a workspace is a double, or two for a complex matrix. To find more than 25 vectors,
// say k of them, a workspace needs k * (k + 5) elements more than is stated below.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/kernels/element_type.h"

namespace rules_jax::native {

// Reads one triangle of `a`, which may be the same memory as `vectors`. The workspace has
// n * (2 * n + 4) elements.
void Eigh(Type type, int64_t batch, int64_t n, bool lower, const void* a, void* vectors,
          void* values, int32_t* info, void* workspace);

enum class SvdVectors { kNone, kThin, kFull };
// The LAPACK driver whose signs to follow.
enum class SvdDriver { kGesdd, kGesvd };

// With k = min(m, n), the workspace has (k + 1) * max(m, n) + k * (k + 5) elements, and 2 * k * k
// more if there are vectors.
void Svd(Type type, int64_t batch, int64_t m, int64_t n, SvdVectors vectors, SvdDriver driver,
         const void* a, void* values, void* u, void* vt, int32_t* info, void* workspace);

}  // namespace rules_jax::native
