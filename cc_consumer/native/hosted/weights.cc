#include "cc_consumer/native/hosted/weights.h"

#include <cstring>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/hosted/read_weights.h"
#include "cc_consumer/native/message.h"

namespace rules_jax::native {

Result<std::vector<Tensor>> ReadWeights(const char* stamp, const char* const* files,
                                        size_t num_files) {
  for (size_t i = 0; i < num_files; ++i) {
    if (!files || !files[i]) return Error{"the name of a weights file is null"};
  }
  RJ_ASSIGN_OR_RETURN(std::optional<Manifest> manifest, ReadStamp(stamp));
  Signature& signature = manifest->signature;
  RJ_ASSIGN_OR_RETURN(std::vector<Tensor> values,
                      BindWeights({files, files + num_files}, signature));
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.weights_argument.empty()) return Error{"no file fills " + spec.weights_argument};
  }
  return values;
}

const char* LoadWeights(const char* stamp, const char* const* files, size_t num_files,
                        void* const* weights) {
  const Result<std::vector<Tensor>> values = ReadWeights(stamp, files, num_files);
  if (!values.ok()) return KeepMessage(values.error().c_str());
  for (const Tensor& value : *values) std::memcpy(*weights++, value.bytes(), value.byte_size());
  return nullptr;
}

}  // namespace rules_jax::native
