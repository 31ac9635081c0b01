#include "cc_consumer/loader/stablehlo_signature.h"

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/xla_backend.h"
#include "cc_consumer/loader/xla_library.h"

namespace rules_jax {

Result<> FindOpenSizes(std::string_view code, Artifact& artifact) {
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  DescribedSignature described;
  bool is_dynamic = false;
  RJ_RETURN_IF_ERROR(InContext(
      "cannot read this StableHLO",
      ToResult(xla->describe_stablehlo({code.data(), code.size()}, DescribedSignature::Add,
                                       &described, &is_dynamic))));
  // XLA compiles the bounded sizes that other tools may leave inside a module.
  artifact.has_open_sizes_inside =
      is_dynamic && code.find("jax.uses_shape_polymorphism") != code.npos;
  if (!artifact.has_open_sizes_inside && !HasOpenSizes(described.signature.inputs)) return {};

  RJ_RETURN_IF_ERROR(described.CheckTypes());
  Manifest& manifest = artifact.manifest.emplace();
  manifest.platforms = {"cpu"};
  manifest.signature = described.signature;
  manifest.output_nodes.resize(manifest.signature.outputs.size());
  return {};
}

}  // namespace rules_jax
