#include "models/custom_call/rms_norm.h"

#include <cmath>

namespace ffi = xla::ffi;

static ffi::Error Normalize(float epsilon, ffi::BufferR2<ffi::F32> x,
                            ffi::ResultBufferR2<ffi::F32> y) {
  const int64_t rows = x.dimensions()[0], width = x.dimensions()[1];
  for (int64_t row = 0; row < rows; ++row) {
    const float* from = x.typed_data() + row * width;
    float squares = 0;
    for (int64_t i = 0; i < width; ++i) squares += from[i] * from[i];
    if (!std::isfinite(squares)) return ffi::Error::InvalidArgument("a row is not finite");
    const float scale = 1 / std::sqrt(squares / width + epsilon);
    for (int64_t i = 0; i < width; ++i) y->typed_data()[row * width + i] = from[i] * scale;
  }
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(RmsNorm, Normalize,
                              ffi::Ffi::Bind()
                                  .Attr<float>("epsilon")
                                  .Arg<ffi::BufferR2<ffi::F32>>()
                                  .Ret<ffi::BufferR2<ffi::F32>>());
