// backend = "xla": a library's entry points, over Program.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct XLA_FFI_CallFrame;
struct XLA_FFI_Error;

namespace rules_jax::native {

class EmbeddedProgram {
 public:
  struct CustomCall {
    const char* target;
    XLA_FFI_Error* (*handler)(XLA_FFI_CallFrame*);
  };

  // `custom_calls` ends with a null target. The program is kept until the process ends.
  EmbeddedProgram(const char* hlo, size_t size, const CustomCall* custom_calls, int threads);

  const char* error() const;
  // `open_sizes` has each symbolic size of the inputs in turn.
  const char* Run(const void* const* inputs, const int64_t* open_sizes, void* const* outputs) const;

 private:
  struct Loaded;
  const Loaded* loaded_;
};

}  // namespace rules_jax::native
