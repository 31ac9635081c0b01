#include "cc_consumer/native/hosted/weights.h"

#include <cstring>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/message.h"

namespace rules_jax::native {
namespace {

Result<> Load(const char* stamp, const std::vector<std::string>& files, void* const* weights) {
  RJ_ASSIGN_OR_RETURN(std::optional<Manifest> manifest, ReadStamp(stamp));
  Signature& signature = manifest->signature;
  RJ_ASSIGN_OR_RETURN(const std::vector<Tensor> values, BindWeights(files, signature));
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.weights_argument.empty()) return Error{"no file fills " + spec.weights_argument};
  }
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(weights[i], values[i].bytes(), values[i].byte_size());
  }
  return {};
}

}  // namespace

const char* LoadWeights(const char* stamp, const char* const* files, size_t num_files,
                        void* const* weights) {
  const Result<> loaded = Load(stamp, {files, files + num_files}, weights);
  return loaded.ok() ? nullptr : KeepMessage(loaded.error().c_str());
}

}  // namespace rules_jax::native
