#include "cc_consumer/formats/stored_tensor.h"

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/huge_pages.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax {

Result<Tensor> StoredTensor::Read() const {
  RJ_ASSIGN_OR_RETURN(const size_t size, CheckedByteSize(dtype, shape));
  void* data = AllocateToFill(size, Tensor::kAlignment);
  if (!data) return Error{"cannot allocate " + std::to_string(size) + " bytes for " + TypeString()};
  Tensor tensor = TensorMemory::Adopt(dtype, shape, data);
  RJ_RETURN_IF_ERROR(file.ReadInto(data, offset, size >> is_packed));
  auto* const bytes = static_cast<unsigned char*>(data);
  for (size_t i = is_packed ? size : 0; i--;) bytes[i] = bytes[i / 2] >> (i % 2 * 4) & 15;
  return tensor;
}

std::string StoredTensor::TypeString() const { return DTypeName(dtype) + ShapeString(shape); }

}  // namespace rules_jax
