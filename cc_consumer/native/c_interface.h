// The C interface of a jax_cc_library that has `programs`. This header is C as well as C++.
#ifndef RULES_JAX_C_INTERFACE_H
#define RULES_JAX_C_INTERFACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The caller's memory for one row-major array. A call never writes to an input.
typedef struct RulesJaxBuffer {
  void* data;
  size_t bytes;
} RulesJaxBuffer;

// Weights that have been loaded and packed. They never change, so threads can share them.
typedef struct RulesJaxWeights RulesJaxWeights;

// What a call needs besides its arrays.
typedef struct RulesJaxContext {
  // The library's SCRATCH_BYTES, at any alignment. Calls that run in parallel each need their own.
  void* scratch;
  // Null if the weights are embedded.
  const RulesJaxWeights* weights;
  // Null to run on the calling thread alone.
  const struct RulesJaxPool* pool;
} RulesJaxContext;

// Returns null for success, or a message that lasts until this thread's next call.
typedef const char* RulesJaxMethod(const RulesJaxContext* context, const RulesJaxBuffer* inputs,
                                   const RulesJaxBuffer* outputs);

typedef struct RulesJaxArrayInfo {
  const char* name;   // Such as "state.filter.mean".
  const char* dtype;  // As XLA spells it, such as "f32".
  size_t rank;
  const int64_t* shape;  // A symbolic size is -1.
  size_t bytes;          // With a symbolic size, the most that it can have.
} RulesJaxArrayInfo;

// The symbolic dimensions of a method. Its first input, "#sizes", holds their values as int64_t.
typedef struct RulesJaxDimensions {
  int64_t count;  // The shape of that input points here.
  const char* const* names;
  const int64_t* upper_bounds;
  // In all, of the inputs and then the outputs. `shapes` has their sizes one after another.
  size_t num_axes;
  // Writes `shapes` and returns null, or returns the constraint that `sizes` break.
  const char* (*shapes_at)(const int64_t* sizes, int64_t* shapes);
  // Writes the only `sizes` that can give the inputs' part of `shapes`. It checks nothing.
  void (*sizes_of)(const int64_t* shapes, int64_t* sizes);
} RulesJaxDimensions;

typedef struct RulesJaxMethodInfo {
  const char* name;
  size_t num_inputs;
  const RulesJaxArrayInfo* inputs;
  size_t num_outputs;
  const RulesJaxArrayInfo* outputs;
  RulesJaxMethod* call;
} RulesJaxMethodInfo;

// Null if all its sizes are fixed.
static inline const RulesJaxDimensions* rules_jax_dimensions_of(const RulesJaxMethodInfo* method) {
  const int has_sizes = method->num_inputs && method->inputs[0].name[0] == '#';
  return has_sizes ? (const RulesJaxDimensions*)(const void*)method->inputs[0].shape : NULL;
}

typedef struct RulesJaxClassInfo {
  const char* name;
  size_t scratch_bytes;
  size_t num_methods;
  const RulesJaxMethodInfo* methods;
  // The arrays that the weights are made of. There are none if the weights are embedded.
  size_t num_weights;
  const RulesJaxArrayInfo* weights;
} RulesJaxClassInfo;

// Writes each input to DIRECTORY/NAME.npy, for NAME_run's --input_dir. Bare metal does not have it.
// Returns null for success, or a message that lasts until this thread's next call.
const char* rules_jax_save_inputs(const RulesJaxMethodInfo* method, const RulesJaxBuffer* inputs,
                                  const char* directory);

#ifdef __cplusplus
}  // extern "C"
#endif
#endif  // RULES_JAX_C_INTERFACE_H
