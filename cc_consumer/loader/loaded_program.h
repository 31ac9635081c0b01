// What a Program is inside.
#pragma once

#include "cc_consumer/loader/specializations.h"
#include "cc_consumer/program.h"

namespace rules_jax {

class LoadedProgram {
 public:
  static Result<Program> Load(std::string_view bytes, const ProgramOptions& options);
  static const LoadedProgram& Of(const Program& program) { return *program.loaded_; }

  LoadedProgram(Artifact artifact, CachedCompiler compiler, size_t max_specializations)
      : artifact_(std::move(artifact)),
        compiler_(std::move(compiler)),
        specializations_(max_specializations) {}

  const Artifact& artifact() const { return artifact_; }
  const Backend& backend() const { return compiler_.backend(); }
  const Signature& signature() const { return signature_; }
  size_t num_specializations() const { return executable_ ? 1 : specializations_.size(); }

  // Checks `inputs`, and puts them and the bound weights in parameter order.
  Result<std::vector<DeviceTensor>> Parameters(std::vector<DeviceTensor> inputs,
                                               bool needs_values = true) const;
  Compiled ExecutableFor(const std::vector<DeviceTensor>& parameters) const;
  // Returns the hidden outputs too, and does not look at them.
  Result<std::vector<DeviceTensor>> RunUnchecked(std::vector<DeviceTensor> inputs) const;

 private:
  Result<> BindWeightFiles(const std::vector<std::string>& files);

  Artifact artifact_;
  CachedCompiler compiler_;
  Signature signature_;
  std::vector<DeviceTensor> weights_;
  // Set when all sizes are fixed. Otherwise `content_` is kept, to be compiled for each size.
  std::shared_ptr<const Executable> executable_;
  std::string content_;
  mutable Specializations specializations_;
};

std::vector<Shape> ShapesOf(const std::vector<DeviceTensor>& tensors);

}  // namespace rules_jax
