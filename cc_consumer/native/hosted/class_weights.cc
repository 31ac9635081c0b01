// Loads the weights of a library that has `programs`. Each array is packed as soon as it is read.
#include <algorithm>
#include <map>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/hosted/read_weights.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/native/methods/weights.h"
#include "cc_consumer/native/overlaps.h"

namespace rules_jax::native {

const char* LoadWeights(const Class& model, const char* const* files, size_t num_files,
                        const RulesJaxWeights** weights) {
  const size_t count = model.prepare->info->num_inputs;
  auto fill = [&](char* arrays, void* scratch) {
    std::map<size_t, std::map<size_t, Tensor>> waiting;  // By stage, and then by input.
    std::vector<const void*> inputs(count);
    const char* error = nullptr;
    const auto pack = [&](size_t input, const Tensor& value) {
      const size_t stage = model.stages[input];
      waiting[stage].emplace(input, value);
      const size_t needed = std::count(model.stages, model.stages + count, stage);
      if (error || waiting[stage].size() < needed) return;
      const auto ready = waiting.extract(stage);
      // An empty array may have no address.
      for (const auto& [i, each] : ready.mapped()) inputs[i] = each.size() ? each.bytes() : arrays;
      const FloatMode float_mode;
      error = model.prepare->body(inputs.data(), nullptr, AlignUp(scratch), arrays, nullptr);
      for (const auto& [i, each] : ready.mapped()) inputs[i] = nullptr;
    };
    const Result<> read = ReadWeights(model.weights_stamp, files, num_files, pack);
    return read.ok() ? error : KeepMessage(read.error().c_str());
  };
  return MakeWeights(model, nullptr, fill, weights);
}

}  // namespace rules_jax::native
