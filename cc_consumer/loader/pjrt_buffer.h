#pragma once

#include "cc_consumer/loader/backend.h"
#include "cc_consumer/loader/pjrt_client.h"

namespace rules_jax {

class PjrtBuffer : public DeviceBuffer {
 public:
  // With `borrow`, a plugin that can will use the tensor's own memory, and must not write to it.
  static Result<DeviceTensor> Upload(const Backend& backend, const PjrtClient& plugin,
                                     Tensor tensor, bool borrow);
  // Fails unless `buffer` is as `spec` says.
  static Result<DeviceTensor> AsResult(std::shared_ptr<const PjrtBuffer> buffer,
                                       const TensorSpec& spec);

  PjrtBuffer(const Backend& backend, const PjrtClient& plugin, PJRT_Buffer* buffer)
      : backend_(backend), plugin_(plugin), buffer_(buffer) {}
  PjrtBuffer(const PjrtBuffer&) = delete;
  ~PjrtBuffer() override;

  const Backend& backend() const override { return backend_; }
  Result<> CopyTo(Tensor& tensor) const override;

  PJRT_Buffer* get() const { return buffer_; }

 private:
  const Backend& backend_;
  const PjrtClient& plugin_;
  PJRT_Buffer* buffer_;
  // Kept until the plugin is done with it.
  Tensor source_;
  PJRT_Event* done_with_source_ = nullptr;
};

}  // namespace rules_jax
