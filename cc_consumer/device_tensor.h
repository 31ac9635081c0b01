#pragma once

#include <memory>
#include <utility>

#include "cc_consumer/tensor.h"

namespace rules_jax {

class DeviceBuffer;

// An array in the memory of the device that a program runs on. Its copies share that memory.
class DeviceTensor {
 public:
  DeviceTensor() = default;
  // Stays on the host, and goes to the device for each call that takes it.
  DeviceTensor(Tensor on_host) : tensor_(std::move(on_host)) {}

  DType dtype() const { return tensor_.dtype(); }
  const Shape& shape() const { return tensor_.shape(); }

  // Without a plugin the device is the host, and the result shares this tensor's memory.
  Result<Tensor> ToHost() const&;
  Result<Tensor> ToHost() &&;

 private:
  friend struct DeviceMemory;

  Tensor tensor_;  // With `buffer_`, only its type and shape.
  std::shared_ptr<const DeviceBuffer> buffer_;
};

}  // namespace rules_jax
