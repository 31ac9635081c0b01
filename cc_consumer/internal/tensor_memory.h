// Sizes of tensors, and passing their memory to and from XLA.
#pragma once

#include "cc_consumer/tensor.h"

namespace rules_jax {

// Fails on a negative size, too many dimensions or a size that no machine has.
Result<size_t> CheckedByteSize(DType dtype, const Shape& shape);
// "[2,3]"
std::string ShapeString(const Shape& shape);
// The position of the `flat`th element, as "[1,0]".
std::string IndexString(const Shape& shape, size_t flat);

class TensorMemory {
 public:
  // Takes over `data`, which free() must be able to release.
  static Tensor Adopt(DType dtype, Shape shape, void* data);
  // If nothing else refers to the tensor's memory, hands it to the caller. Otherwise null.
  static void* Release(Tensor& tensor);
};

}  // namespace rules_jax
