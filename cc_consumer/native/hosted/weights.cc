#include "cc_consumer/native/hosted/weights.h"

#include <cstring>
#include <map>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/hosted/read_weights.h"
#include "cc_consumer/native/message.h"

namespace rules_jax::native {

Result<> ReadWeights(const char* stamp, const char* const* files, size_t num_files,
                     const WeightTaker& take) {
  for (size_t i = 0; i < num_files; ++i) {
    if (!files || !files[i]) return Error{"the name of a weights file is null"};
  }
  RJ_ASSIGN_OR_RETURN(std::optional<Manifest> manifest, ReadStamp(stamp));
  Signature& signature = manifest->signature;
  RJ_RETURN_IF_ERROR(BindWeights({files, files + num_files}, signature, take));
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.weights_argument.empty()) return Error{"no file fills " + spec.weights_argument};
  }
  return {};
}

const char* LoadWeights(const char* stamp, const char* const* files, size_t num_files,
                        void* const* weights) {
  // The caller's weights stay as they are until all the new ones have been read.
  std::map<size_t, Tensor> values;
  const auto keep = [&](size_t index, const Tensor& value) { values.emplace(index, value); };
  if (const Result<> read = ReadWeights(stamp, files, num_files, keep); !read.ok())
    return KeepMessage(read.error().c_str());
  for (const auto& [index, value] : values)
    std::memcpy(*weights++, value.bytes(), value.byte_size());
  return nullptr;
}

}  // namespace rules_jax::native
