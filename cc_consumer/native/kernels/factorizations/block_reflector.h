#pragma once

#include "cc_consumer/native/kernels/factorizations/products.h"

namespace rules_jax::native {
namespace {

// A product of Householder reflectors of `rows` elements, as I - V T Vᴴ with T upper triangular.
template <typename T>
class BlockReflector {
 public:
  // `work` holds most * (rows + 3 * columns + most) elements. `columns` is the most that Apply
  // gets.
  BlockReflector(const Multiplier& by, int64_t rows, int64_t columns, int64_t most, void* work)
      : by_(by),
        rows_(rows),
        v_{static_cast<T*>(work), 1, rows},
        t_{v_.data + most * rows, 1, most},
        along_{t_.data + most * most, 1, most},
        scaled_{along_.data + most * columns, 1, most},
        totals_(rows > kLongestPlainSum ? scaled_.data + most * columns : nullptr) {
    std::fill_n(t_.data, most * most, T());
  }

  // Multiplies by one more, on the right. `column` holds it below the diagonal, as Geqrf leaves it.
  void Append(const T* column, T tau) {
    const int64_t j = count_++;
    std::fill_n(&v_(0, j), j, T());
    v_(j, j) = 1;
    std::copy(column + j + 1, column + rows_, &v_(j, j) + 1);
    AssignProduct(by_, along_, Adjoint(v_.From(j, 0)), v_.From(j, j), {j, 1, rows_ - j}, totals_);
    for (int64_t i = 0; i < j; ++i) along_(i, 0) = Multiply(along_(i, 0), -tau);
    AssignProduct(by_, t_.From(0, j), t_, along_, {j, 1, j});
    t_(j, j) = tau;
  }

  // Multiplies `c` on the left by the product, or by its adjoint.
  void Apply(MatrixView<T> c, int64_t columns, bool adjoint) const {
    AssignProduct(by_, along_, Adjoint(v_), c, {count_, columns, rows_}, totals_);
    AssignProduct(by_, scaled_, adjoint ? Adjoint(t_) : Factor<T>(t_), along_,
                  {count_, columns, count_});
    SubtractProduct(by_, c, v_, scaled_, {rows_, columns, count_});
  }

 private:
  static constexpr int64_t kLongestPlainSum = 2048;

  const Multiplier& by_;
  int64_t rows_, count_ = 0;
  MatrixView<T> v_, t_, along_, scaled_;
  T* totals_;
};

}  // namespace
}  // namespace rules_jax::native
