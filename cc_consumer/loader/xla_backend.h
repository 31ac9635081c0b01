// The XLA of the pinned wheel.
#pragma once

#include "cc_consumer/loader/backend.h"

namespace rules_jax {

class XlaExecutable : public Executable {
 public:
  XlaExecutable(const RjXlaApi* xla, RjExecutable* executable);
  XlaExecutable(const XlaExecutable&) = delete;
  ~XlaExecutable() override { xla_->destroy(executable_); }

  const Signature& signature() const override { return signature_; }
  Result<std::vector<DeviceTensor>> Run(std::vector<DeviceTensor> parameters) const override;
  Result<std::string> Serialize() const override;

  const RjExecutable* get() const { return executable_; }
  // Fails if it cannot be called as `artifact` says.
  Result<> CheckSignature(const Artifact& artifact) const;

 private:
  const RjXlaApi* xla_;
  RjExecutable* executable_;
  Signature signature_;
  std::string unknown_dtype_;
};

Result<std::shared_ptr<const Backend>> OpenXlaBackend(int threads, bool allow_xla_mismatch);

// Lends `parameters` to XLA, after replacing those that are not aligned with copies.
Result<std::vector<RjArgument>> AsArguments(std::vector<DeviceTensor>& parameters);

}  // namespace rules_jax
