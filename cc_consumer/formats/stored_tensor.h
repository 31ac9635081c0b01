#pragma once

#include <string>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/tensor.h"

namespace rules_jax {

// A tensor whose values are still in a file, dense and in this machine's byte order.
struct StoredTensor {
  // Reads them straight into the memory of a new tensor.
  Result<Tensor> Read() const;
  // "f32[2,3]"
  std::string TypeString() const;

  DType dtype;
  Shape shape;
  File file;
  uint64_t offset;
  // Whether two elements share each byte, the first in its low bits.
  bool is_packed = false;
};

}  // namespace rules_jax
