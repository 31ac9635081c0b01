// How the generated source describes its class. It includes little, to compile
// quickly.
#pragma once

#include "cc_consumer/native/c_interface.h"
#include "cc_consumer/native/library.h"

namespace rules_jax::native {

constexpr size_t kNone = SIZE_MAX;

// One array of a method.
struct Leaf {
  // The C++ parameter that it is part of, or kNone if it is empty, and where it starts in that.
  size_t parameter, offset;
  // Where in the scratch memory it goes if the caller's memory will not do. An input that the
  // method reads at any alignment has kNone.
  size_t staging;
  // For an output, the donated input that may be the same memory, or kNone.
  size_t donor;
};

struct Method {
  const RulesJaxMethodInfo* info;
  Body* body;
  // The inputs and then the outputs.
  const Leaf* leaves;
  // Those of the C++ method, the arguments first. A struct has no `dtype`.
  const RulesJaxArrayInfo* parameters;
  size_t num_arguments, num_results;
  // Where in the scratch memory a call keeps kBookkeepingBytes for each leaf. With symbolic
  // dimensions, kSizedLeafBytes for each and then their shapes follow.
  size_t bookkeeping;
};

// The first number in the name of a type is its bits. Those below a byte take a whole one.
inline size_t ElementBytes(const RulesJaxArrayInfo& array) {
  const char* digit = array.dtype;
  while (*digit > '9') ++digit;
  size_t bits = 0;
  for (; *digit >= '0' && *digit <= '9'; ++digit)
    bits = 10 * bits + static_cast<size_t>(*digit - '0');
  return bits < 8 ? 1 : bits / 8;
}

struct Class {
  const RulesJaxClassInfo* info;
  const char* (*initialize)();
  const Method* methods;
  // Null if the weights are embedded. Its inputs are the weights as they are stored, and its body
  // writes them as the methods read them.
  const Method* prepare;
  // For each weight, the first of those that the body must get with it. It skips those that are
  // null.
  const size_t* stages;
  size_t weights_bytes, prepare_scratch_bytes;
  // Lists the weights, for finding them in files.
  const char* weights_stamp;
  // The most that a call uses.
  int threads;
  // With `program`, this runs the one method, whose `call` and tables are then unused. It takes a
  // pointer for each array, the weights included, and refuses one that is not aligned.
  const char* (*run)(const void* const* inputs, void* const* outputs, void* scratch,
                     const RulesJaxPool* pool);
};

// Functions here return a message, or null for success.

// These take a buffer for each leaf, as the C interface does.
const char* CallWithArrays(const Class& model, size_t method, const RulesJaxContext* context,
                           const RulesJaxBuffer* inputs, const RulesJaxBuffer* outputs);
const char* CallWithSizedArrays(const Class& model, size_t method, const RulesJaxContext* context,
                                const RulesJaxBuffer* inputs, const RulesJaxBuffer* outputs);
const char* PackArrays(const Class& model, const RulesJaxBuffer* arrays, void* memory,
                       const RulesJaxWeights** weights);

// instance.h declares these too.
const char* LoadWeights(const Class& model, const char* const* files, size_t num_files,
                        const RulesJaxWeights** weights);
void Release(const RulesJaxWeights* weights);

}  // namespace rules_jax::native
