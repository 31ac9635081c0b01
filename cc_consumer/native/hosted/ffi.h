// Calls XLA FFI handlers without XLA.
#pragma once

#include "xla/ffi/api/c_api.h"

namespace rules_jax::native {

inline XLA_FFI_Buffer FfiBuffer(XLA_FFI_DataType dtype, const void* data, int64_t rank,
                                int64_t* dims) {
  return {XLA_FFI_Buffer_STRUCT_SIZE, nullptr, dtype, const_cast<void*>(data), rank, dims};
}

// The arrays must be sorted by name.
inline XLA_FFI_Attrs FfiAttributes(int64_t size, XLA_FFI_AttrType* types, XLA_FFI_ByteSpan** names,
                                   void** values) {
  return {XLA_FFI_Attrs_STRUCT_SIZE, nullptr, size, types, names, values};
}

// `buffers` points to each argument and then each result. Returns a message, or null.
const char* CallHandler(XLA_FFI_Handler* handler, void** buffers, int64_t num_arguments,
                        int64_t num_results, const XLA_FFI_Attrs& attributes);

}  // namespace rules_jax::native
