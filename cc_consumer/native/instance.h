// What the header of a jax_cc_library that has `programs` builds its class from.
#pragma once

#include <array>
#include <atomic>

#include "cc_consumer/native/parameters.h"

namespace rules_jax::native {

struct Class;

// Functions here return a message, or null for success.

const char* Initialize(const Class& model);

// `parameters` has a buffer for each of the C++ method's.
const char* CallWithParameters(const Class& model, size_t method, const RulesJaxContext& context,
                               std::initializer_list<RulesJaxBuffer> parameters);

// Each of these gives the caller one reference to `*weights`. `memory` is null to use the heap.
const char* PackParameters(const Class& model, std::initializer_list<RulesJaxBuffer> parameters,
                           void* memory, const RulesJaxWeights** weights);
const char* LoadWeights(const Class& model, const char* const* files, size_t num_files,
                        const RulesJaxWeights** weights);

const RulesJaxWeights* Retain(const RulesJaxWeights* weights);
void Release(const RulesJaxWeights* weights);
// The same, but it leaves the freeing to FreeRetiredWeights, which a control loop never calls.
void Retire(const RulesJaxWeights* weights);
void FreeRetiredWeights();

template <typename... Parameters>
Status Call(const Class& model, size_t method, const RulesJaxContext& context,
            const Parameters&... parameters) {
  return Status(CallWithParameters(model, method, context, {BufferOf(parameters)...}));
}

// The same for a method with symbolic dimensions.
const char* CallWithSizedParameters(const Class& model, size_t method,
                                    const RulesJaxContext& context,
                                    std::initializer_list<SizedBuffer> parameters);

template <typename... Parameters>
Status CallAtSizes(const Class& model, size_t method, const RulesJaxContext& context,
                   const Parameters&... parameters) {
  return Status(CallWithSizedParameters(model, method, context, {SizedBufferOf(parameters)...}));
}

// It leaves `shapes` as they are if the sizes break a constraint.
void ShapesAt(const Class& model, size_t method, const void* sizes, int64_t* shapes);

const char* SaveArguments(const Class& model, size_t method, const char* directory,
                          std::initializer_list<RulesJaxBuffer> arguments);

template <typename... Arguments>
Status Save(const Class& model, size_t method, const char* directory,
            const Arguments&... arguments) {
  return Status(SaveArguments(model, method, directory, {BufferOf(arguments)...}));
}

struct NewWeights {
  const char* error;
  const RulesJaxWeights* weights;
};

template <typename... Parameters>
NewWeights PackWeights(const Class& model, void* memory, const Parameters&... parameters) {
  NewWeights made;
  made.error = PackParameters(model, {BufferOf(parameters)...}, memory, &made.weights);
  return made;
}

// One reference to loaded weights. It is never empty, so it copies where another type would move.
class SharedWeights {
 public:
  explicit SharedWeights(const RulesJaxWeights* adopted) : weights_(adopted) {}
  SharedWeights(const SharedWeights& other) : weights_(Retain(other.weights_)) {}
  SharedWeights& operator=(SharedWeights other) {
    std::swap(weights_, other.weights_);
    return *this;
  }
  ~SharedWeights() { Release(weights_); }

  const RulesJaxWeights* get() const { return weights_; }

 private:
  const RulesJaxWeights* weights_;
};

// The weights of one instance. Any thread may replace them, and a call takes the newest at its
// start.
class WeightsInUse {
 public:
  explicit WeightsInUse(const SharedWeights& weights) : current_(Retain(weights.get())) {}
  WeightsInUse(WeightsInUse&& other) noexcept : current_(Retain(other.Newest())) {}
  WeightsInUse& operator=(WeightsInUse&& other) noexcept {
    Retire(next_.exchange(Retain(other.Newest())));
    return *this;
  }
  ~WeightsInUse() {
    Release(Newest());
    FreeRetiredWeights();
  }

  void Replace(const SharedWeights& weights) { Retire(next_.exchange(Retain(weights.get()))); }

  const RulesJaxWeights* Newest() {
    if (next_.load(std::memory_order_relaxed))
      Retire(std::exchange(current_, next_.exchange(nullptr)));
    return current_;
  }

 private:
  const RulesJaxWeights* current_;
  std::atomic<const RulesJaxWeights*> next_{nullptr};
};

}  // namespace rules_jax::native
