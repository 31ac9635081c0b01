// Ways to add many terms whose rounding error does not grow with their number.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/shared/constants.h"

namespace rules_jax::native {

// How many terms of a matmul with that many columns are added one after another.
constexpr int64_t RunLength(int64_t columns) {
  return columns <= kMaxNarrowColumns ? kNarrowRunLength : kWideRunLength;
}

// The sum of term(i), which is called for each i from `begin` to `end` in turn.
template <typename Term>
auto PairwiseSum(int64_t begin, int64_t end, const Term& term) -> decltype(term(begin)) {
  if (end - begin > 16) {
    const int64_t middle = begin + (end - begin) / 2;
    const auto first_half = PairwiseSum(begin, middle, term);
    return first_half + PairwiseSum(middle, end, term);
  }
  decltype(term(begin)) sum{};
  for (int64_t i = begin; i < end; ++i) sum += term(i);
  return sum;
}

// One step of compensated summation. It moves `partial` into `total`, and leaves in `partial` what
// that addition rounded off.
template <typename T>
void Compensate(T& total, T& partial) {
  const T sum = total + partial, taken = sum - total;
  const T lost = (total - (sum - taken)) + (partial - taken);
  total = sum;
  partial = lost == lost ? lost : 0;  // It is NaN if the sum is not finite.
}

}  // namespace rules_jax::native
