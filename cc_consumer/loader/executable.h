#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cc_consumer/loader/artifact.h"

namespace rules_jax {

// An artifact compiled for one set of parameter shapes.
class Executable {
 public:
  // `shapes` fixes the parameters of an artifact with open sizes.
  static Result<std::shared_ptr<const Executable>> Compile(const Artifact& artifact,
                                                           std::string_view content,
                                                           const std::vector<Shape>& shapes = {});

  Executable(const RjXlaApi* xla, RjExecutable* executable);
  Executable(const Executable&) = delete;
  ~Executable() { xla_->destroy(executable_); }

  // As XLA sees it, with made-up names.
  const Signature& signature() const { return signature_; }

  // `parameters` must match the signature.
  Result<std::vector<Tensor>> Run(std::vector<Tensor> parameters) const;

 private:
  const RjXlaApi* xla_;
  RjExecutable* executable_;
  Signature signature_;
  std::string unknown_dtype_;
};

}  // namespace rules_jax
