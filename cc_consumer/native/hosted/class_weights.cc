// Loads the weights of a library that has `programs`.
#include "cc_consumer/native/hosted/read_weights.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/native/methods/class.h"

namespace rules_jax::native {

const char* LoadWeights(const Class& model, const char* const* files, size_t num_files,
                        const RulesJaxWeights** weights) {
  if (weights) *weights = nullptr;
  const Result<std::vector<Tensor>> values = ReadWeights(model.weights_stamp, files, num_files);
  if (!values.ok()) return KeepMessage(values.error().c_str());
  std::vector<RulesJaxBuffer> arrays;
  for (const Tensor& value : *values)
    arrays.push_back({const_cast<void*>(value.bytes()), value.byte_size()});
  return PackArrays(model, arrays.data(), nullptr, weights);
}

}  // namespace rules_jax::native
