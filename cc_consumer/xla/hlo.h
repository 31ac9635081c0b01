#pragma once

#include "absl/status/statusor.h"
#include "cc_consumer/xla/executable.h"
#include "xla/hlo/builder/xla_computation.h"

namespace rules_jax::xla_library {

// HLO or StableHLO, in binary or text, as a computation whose parameters are the caller's inputs.
absl::StatusOr<xla::XlaComputation> ReadComputation(const RjSource& source);

// A computation's signature, with every array row-major, in the form that XLA's clients take.
struct RowMajorSignature {
  static absl::StatusOr<RowMajorSignature> Of(const xla::XlaComputation& computation);
  std::vector<const xla::Shape*> parameters() const;
  xla::ProgramShape shape;
};

absl::StatusOr<std::unique_ptr<xla::HloModule>> ToModule(const xla::XlaComputation& computation);
// The reverse. The signature stays as it is.
void Overwrite(xla::XlaComputation& computation, const xla::HloModule& module);
// Portable, and of at most `version`.
absl::StatusOr<std::string> ToStablehlo(const xla::XlaComputation& computation,
                                        const char* version);
absl::Status WriteProto(const xla::HloModuleProto& module, const char* path);

Compiled CompileComputation(xla::XlaComputation computation, int threads);

}  // namespace rules_jax::xla_library
