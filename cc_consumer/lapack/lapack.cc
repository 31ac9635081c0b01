#include "cc_consumer/lapack/lapack.h"

#include <dlfcn.h>

#include "cc_consumer/lapack/call.h"
#include "cc_consumer/lapack/factorizations.h"
#include "cc_consumer/lapack/spectral.h"

namespace rules_jax::lapack {
namespace {

void* openblas = nullptr;

template <void (*kRoutine)(Call&)>
XLA_FFI_Error* Handle(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& metadata =
        *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start)->metadata;
    metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR,
                            XLA_FFI_API_MINOR};
    metadata.traits = 0;
    metadata.state_type_id = {};
    return nullptr;
  }
  Call call(*frame);
  kRoutine(call);
  if (call.ok()) return nullptr;
  XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr,
                                  call.error().c_str(), XLA_FFI_Error_Code_INVALID_ARGUMENT};
  return frame->api->XLA_FFI_Error_Create(&error);
}

template <typename T>
void AddHandlers(std::vector<Handler>& handlers) {
  const auto add = [&](const char* name, XLA_FFI_Handler* function) {
    handlers.push_back({std::string("lapack_") + kPrefix<T> + name + "_ffi", function});
  };
  add("gees", Handle<Gees<T>>);
  add("geev", Handle<Geev<T>>);
  add("gehrd", Handle<Gehrd<T>>);
  add("geqp3", Handle<Geqp3<T>>);
  add("geqrf", Handle<Geqrf<T>>);
  add("gesdd", Handle<Gesdd<T>>);
  add("gesvd", Handle<Gesvd<T>>);
  add("getrf", Handle<Getrf<T>>);
  add("gtsv", Handle<Gtsv<T>>);
  add("potrf", Handle<Potrf<T>>);
  add("trsm", Handle<Trsm<T>>);
  add(kIsComplex<T> ? "ungqr" : "orgqr", Handle<Orgqr<T>>);
  add(kIsComplex<T> ? "unmqr" : "ormqr", Handle<Ormqr<T>>);
  add(kIsComplex<T> ? "heevd" : "syevd", Handle<Syevd<T>>);
  add(kIsComplex<T> ? "hetrd" : "sytrd", Handle<Sytrd<T>>);
}

}  // namespace

void* FindRoutine(Call& call, char prefix, const char* name) {
  const std::string symbol = std::string("scipy_") + prefix + name + "_";
  void* address = openblas ? dlsym(openblas, symbol.c_str()) : nullptr;
  if (!address) call.Fail("OpenBLAS is not loaded, or lacks " + symbol);
  return address;
}

std::string Load(const char* path) {
  openblas = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return openblas ? "" : dlerror();
}

std::vector<Handler> Handlers() {
  std::vector<Handler> handlers;
  AddHandlers<float>(handlers);
  AddHandlers<double>(handlers);
  AddHandlers<std::complex<float>>(handlers);
  AddHandlers<std::complex<double>>(handlers);
  return handlers;
}

}  // namespace rules_jax::lapack
