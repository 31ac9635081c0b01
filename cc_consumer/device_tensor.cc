#include "cc_consumer/device_tensor.h"

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/backend.h"

namespace rules_jax {

Result<Tensor> DeviceTensor::ToHost() const& { return DeviceTensor(*this).ToHost(); }

Result<Tensor> DeviceTensor::ToHost() && {
  if (!buffer_) return std::move(tensor_);
  RJ_ASSIGN_OR_RETURN(Tensor copy, Tensor::Zeros(dtype(), shape()));
  RJ_RETURN_IF_ERROR(buffer_->CopyTo(copy));
  return copy;
}

}  // namespace rules_jax
