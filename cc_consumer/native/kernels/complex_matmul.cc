#include "cc_consumer/native/kernels/matmul.h"
#include "cc_consumer/native/kernels/scalars.h"
#include "cc_consumer/native/kernels/summation.h"

namespace rules_jax::native {
namespace {

template <typename T>
void MultiplyAs(const MatmulShape& shape, const T* a, const T* b, T* c) {
  for (int64_t batch = 0; batch < shape.batch;
       ++batch, a += shape.a.batch, b += shape.b.batch, c += shape.c.batch) {
    for (int64_t i = 0; i < shape.m; ++i) {
      for (int64_t j = 0; j < shape.n; ++j) {
        c[i * shape.c.row + j * shape.c.column] = PairwiseSum(0, shape.k, [&](int64_t k) {
          return Multiply(a[i * shape.a.row + k * shape.a.column],
                          b[k * shape.b.row + j * shape.b.column]);
        });
      }
    }
  }
}

}  // namespace

void ComplexMatmul(Type type, const MatmulShape& shape, const void* a, const void* b, void* c) {
  const auto run = [&](auto zero) {
    using T = std::complex<decltype(zero)>;
    MultiplyAs(shape, static_cast<const T*>(a), static_cast<const T*>(b), static_cast<T*>(c));
  };
  type == Type::kC128 ? run(double()) : run(float());
}

}  // namespace rules_jax::native
