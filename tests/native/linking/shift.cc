// A handler that needs a prebuilt archive, a prebuilt shared library and a prebuilt object.
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

extern "C" float FromArchive(), FromSharedLibrary(), FromObject();

static ffi::Error Add(ffi::BufferR0<ffi::F32> x, ffi::ResultBufferR0<ffi::F32> y) {
  *y->typed_data() = *x.typed_data() + FromArchive() + FromSharedLibrary() + FromObject();
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Shift, Add, ffi::Ffi::Bind().Arg<ffi::BufferR0<ffi::F32>>().Ret<ffi::BufferR0<ffi::F32>>());
