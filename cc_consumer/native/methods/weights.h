#pragma once

#include <atomic>

#include "cc_consumer/native/methods/class.h"

// The packed arrays follow it in memory.
struct alignas(rules_jax::native::kAlignment) RulesJaxWeights {
  char* arrays() const { return reinterpret_cast<char*>(const_cast<RulesJaxWeights*>(this + 1)); }

  const rules_jax::native::Class* model;
  // From malloc, or null if the memory is the caller's.
  void* allocation;
  mutable std::atomic<size_t> references;
  mutable const RulesJaxWeights* next_retired;
};
static_assert(sizeof(RulesJaxWeights) == rules_jax::native::kAlignment,
              "jax_to_ir/native/emit/library.py allows this much for it");

namespace rules_jax::native {

// Writes the packed arrays. Returns a message, or null for success.
using Filler = const char*(void* context, char* arrays, void* scratch);

// The caller's `memory`, if there is any, holds the weights and then the scratch memory.
const char* MakeWeights(const Class& model, void* memory, Filler* fill, void* context,
                        const RulesJaxWeights** weights);

template <typename Function>
const char* MakeWeights(const Class& model, void* memory, Function& fill,
                        const RulesJaxWeights** weights) {
  const auto call = [](void* context, char* arrays, void* scratch) -> const char* {
    return (*static_cast<Function*>(context))(arrays, scratch);
  };
  return MakeWeights(model, memory, call, &fill, weights);
}

}  // namespace rules_jax::native
