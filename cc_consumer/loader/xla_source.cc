#include "cc_consumer/loader/xla_source.h"

namespace rules_jax {
namespace {

RjShape ToRjShape(DType dtype, const Shape& shape, const std::string& node) {
  return {DTypeName(dtype), shape.data(), shape.size(), node.c_str()};
}

}  // namespace

XlaSource::XlaSource(const Source& source, int platform_index, int threads) {
  if (const std::optional<Manifest>& manifest = source.artifact.manifest) {
    for (const TensorSpec& spec : manifest->signature.inputs) {
      const Shape& shape = source.shapes.empty() ? spec.shape : source.shapes[spec.index];
      inputs_.push_back(ToRjShape(spec.dtype, shape, spec.name));
    }
    for (const TensorSpec& spec : manifest->signature.outputs) {
      outputs_.push_back(ToRjShape(spec.dtype, spec.shape, manifest->output_nodes[spec.index]));
    }
  }
  source_ = {source.artifact.format,
             {source.content.data(), source.content.size()},
             inputs_.data(),
             inputs_.size(),
             outputs_.data(),
             outputs_.size(),
             source.artifact.needs_refinement(),
             platform_index,
             threads,
             /*on_parsed=*/nullptr,
             /*context=*/nullptr};
}

void KeepBytes(void* string, RjBytes bytes) {
  static_cast<std::string*>(string)->assign(bytes.data, bytes.size);
}

}  // namespace rules_jax
