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
              "jax_to_ir/native/emit/class_library.py allows this much for it");
