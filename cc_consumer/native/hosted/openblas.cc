#include "cc_consumer/native/hosted/openblas.h"

#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/lapack/lapack.h"
#include "cc_consumer/runfiles.h"

namespace rules_jax::native {
namespace {

std::string Load() {
  const DefaultFloatMode float_mode;  // OpenBLAS's threads inherit it.
  const Result<std::string> path = FindRuntimeLibrary("libscipy_openblas.so");
  return path.ok() ? lapack::Load(path->c_str()) : path.error();
}

}  // namespace

const char* FindLapackHandler(const char* target, XLA_FFI_Handler** handler) {
  static const std::string& error = *new std::string(Load());
  if (!error.empty()) return error.c_str();
  for (const lapack::Handler& known : lapack::Handlers()) {
    if (known.target != target) continue;
    *handler = known.function;
    return nullptr;
  }
  return "there is no handler for a LAPACK routine";
}

}  // namespace rules_jax::native
